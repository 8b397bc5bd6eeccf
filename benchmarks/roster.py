"""Time training and scoring a roster beside TRL: one process for each student, and one loop over them all.

Takes the options of `swim fit` after its own. Every side starts from the same adapter, trains each student for the
same batches, saves the adapter and picks among the choices of the same held-out records. Start-up counts.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from transformers import AutoTokenizer

from benchmarks.models import write_adapter
from swim.core.runs import read_json, read_jsonl, write_json
from swim.lm.chat import ChatRenderer
from swim.runs.recipe import Recipe
from swim.students.data import StudentDataModule

ROOT = Path(__file__).parents[1]


def peer_records(data: StudentDataModule, model: str) -> dict[str, Any]:
    """Tokenised here, so the peer is spared reading the data and rendering it."""
    chat, prompter = ChatRenderer(AutoTokenizer.from_pretrained(model)), data.prompter
    students: dict[str, Any] = {}
    for student, examples in data.personal_examples().items():
        held_out = [record for record in data.evaluated("test") if data.owner(record) == student]
        students[student] = {
            "train": [(chat.prompt(prompter.messages(e, data.rubric)), chat.completion(e.text)) for e in examples],
            "test": [
                (chat.prompt(prompter.messages(e, data.rubric)), [chat.completion(c) for c in prompter.choices(e)])
                for e in held_out
            ],
        }
    return students


def timed(*arguments: object) -> float:
    start = perf_counter()
    command = [sys.executable, "-m", *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT)
    if process.returncode:
        raise RuntimeError(process.stderr[-3000:])
    return perf_counter() - start


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--json", type=Path, required=True)
    parser.add_argument("--base", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="The model.")
    options, recipe_args = parser.parse_known_args(argv)
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_adapter(folder / "pooled", options.base)
        recipe_args += [f"--stages.pooled={folder / 'pooled'}", "--model.controls=[]", "--wandb.mode=disabled"]
        recipe = Recipe("fit", recipe_args)
        data = recipe.instantiate("data")
        students = peer_records(data, options.base)
        settings = {"lr": recipe.config.model.init_args.lr, "epochs": recipe.config.trainer.max_epochs}
        write_json(
            folder / "job.json", {"base": options.base, "batch": data.batch_size, "students": students} | settings
        )

        first, second = list(students)[::2], list(students)[1::2]
        seconds = {"processes": sum(timed("benchmarks.roster_peer", folder, student) for student in first)}
        seconds["swim"] = timed("swim.cli", "fit", *recipe_args, f"--run_dir={folder / 'run'}")
        seconds["loop"] = timed("benchmarks.roster_peer", folder, *students)
        seconds["processes"] += sum(timed("benchmarks.roster_peer", folder, student) for student in second)
        answered = sum(len(read_json(folder / student / "picks.json")) for student in students)
        if answered != len(read_jsonl(folder / "run" / "predictions.jsonl")):
            raise RuntimeError("The sides answered different records.")
    speedups = {peer: seconds[peer] / seconds["swim"] for peer in ("processes", "loop")}
    work = {
        "students": len(students),
        "trained": sum(len(own["train"]) for own in students.values()),
        "answered": answered,
    }
    write_json(options.json, {"speedup": speedups, "seconds": seconds, **work})
    print(f"{speedups['processes']:.1f}x as fast as a process for each student, {speedups['loop']:.1f}x as a loop")


if __name__ == "__main__":
    main()
