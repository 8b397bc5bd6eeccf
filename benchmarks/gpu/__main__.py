"""Check swim's GPU path on random weights, and time it. docs/gpu.md explains the rows."""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from benchmarks.gpu.plan import FAILED, NOT_RUN, PASSED, ROWS, SPEED_UP, Result
from benchmarks.gpu.supervisor import run


def speed_up(results: list[Result]) -> Result:
    """Each side at its fastest."""
    timed = sorted((r for r in results if r["status"] == PASSED and "update_seconds" in r), key=_seconds)
    swim, trl = ([r for r in timed if r["name"].startswith(side)] for side in ("time/swim", "time/trl"))
    if not (swim and trl):
        return SPEED_UP.result(NOT_RUN, "it needs a time from each side")
    ratio = _seconds(trl[0]) / _seconds(swim[0])
    return SPEED_UP.result(
        PASSED, speed_up=ratio, swim=swim[0]["name"], trl=trl[0]["name"], trl_settings_timed=len(trl)
    )


def _seconds(result: Result) -> float:
    return result["update_seconds"]


def save(path: Path, results: list[Result]) -> None:
    draft = path.with_name(f"{path.name}.part")
    draft.write_text(json.dumps([*results, speed_up(results)], indent=1) + "\n")
    draft.replace(path)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    add = parser.add_argument
    add("--json", type=Path, required=True, help="Where the rows go; rewritten after each.")
    add("--device", choices=["cuda", "cpu"], default="cuda", help="A CPU runs the same code on tiny shapes.")
    add("--only", action="append", default=[], help="Run the rows whose names begin so. May be repeated.")
    add("--minutes", type=float, default=8.5, help="Rows that have not ended by then are `not run`.")
    options = parser.parse_args(argv)
    deadline = monotonic() + 60 * options.minutes
    if not (rows := [row for row in ROWS if row.name.startswith(tuple(options.only) or "")]):
        parser.error(f"--only matches none of {', '.join(row.name for row in ROWS)}")
    results = {row.name: row.result(NOT_RUN, "the command had not reached it") for row in rows}
    try:
        save(options.json, list(results.values()))
    except OSError as error:
        parser.error(f"cannot write {options.json}: {error.strerror}")
    with TemporaryDirectory(prefix="swim-gpu-") as folder:
        for result in run(rows, options.device, Path(folder), deadline):
            results[result["name"]] = result
            save(options.json, list(results.values()))
            print(f"{result['status']:8} {result['name']:32} {result.get('reason', '')}".rstrip(), flush=True)
    statuses = {result["status"] for result in results.values()}
    return int(FAILED in statuses or PASSED not in statuses)


if __name__ == "__main__":
    sys.exit(main())
