"""A short fit alone, and beside one busy process a core: `python -m benchmarks.contention`."""

import argparse
import csv
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from joblib import cpu_count

from swim.core.runs import write_json

FIT = [
    "fit",
    "--config=recipes/math/pooled.yaml",
    "--trainer.max_steps=4",
    "--data.max_eval=4",
    "--wandb.mode=disabled",
]
FIT += ["--trainer.limit_val_batches=0", "--trainer.enable_progress_bar=false"]


def seconds(neighbours: int, options: list[str]) -> dict[str, float]:
    """Of the whole command, and of its updates."""
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(neighbours)]
    try:
        with TemporaryDirectory() as folder:
            start = perf_counter()
            command = [sys.executable, "-m", "swim.cli", *FIT, *options, f"--run_dir={folder}"]
            subprocess.run(command, check=True, capture_output=True)
            whole = perf_counter() - start
            with next(Path(folder).glob("logs/*/metrics.csv")).open() as log:
                return {"command": whole, "updates": sum(float(r["seconds/update"] or 0) for r in csv.DictReader(log))}
    finally:
        for process in busy:
            process.kill()
            process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `swim fit`.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", type=Path, help="Also write the times here.")
    own, options = parser.parse_known_args()
    rounds = [{"alone": seconds(0, options), "beside": seconds(cpu_count(), options)} for _ in range(own.rounds)]
    for part in ("command", "updates"):
        ratios = [times["beside"][part] / times["alone"][part] for times in rounds]
        alone = median(times["alone"][part] for times in rounds)
        print(f"{part}: {alone:.1f} s alone, {median(ratios):.1f}x beside ({min(ratios):.1f} to {max(ratios):.1f})")
    if own.json:
        write_json(own.json, {"cores": cpu_count(), "rounds": rounds})


if __name__ == "__main__":
    main()
