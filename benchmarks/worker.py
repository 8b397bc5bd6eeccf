"""One side of one round, in a process of its own: `python -m benchmarks.worker SIDE JOB RESULT`."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.job import Job, Stopwatch
from swim.core.hardware import keep_freed_memory
from swim.core.runs import read_json, write_json


def measure(side: str, job: Job, python: str = sys.executable) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        job_file, result_file = Path(folder, "job.json"), Path(folder, "result.json")
        job.write(job_file)
        command = [python, "-m", "benchmarks.worker", side, str(job_file), str(result_file)]
        process = subprocess.run(command, capture_output=True, text=True, check=False, cwd=Path(__file__).parents[1])
        if process.returncode:
            raise RuntimeError(f"{side} ended with status {process.returncode}:\n{process.stderr[-3000:]}")
        return read_json(result_file)


def main(side: str, job_file: str, result_file: str) -> None:
    job, watch = Job.read(Path(job_file)), Stopwatch()
    if side != "peer" or job.peer_settings["keep_freed_memory"]:
        keep_freed_memory()  # as swim's commands do
    getattr(import_module(f"benchmarks.{side}_side"), job.kind)(job, watch)
    write_json(Path(result_file), watch.result())


if __name__ == "__main__":
    main(*sys.argv[1:])
