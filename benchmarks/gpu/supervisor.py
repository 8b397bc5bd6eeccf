"""Runs rows in worker processes, so that a crash, a hang or a lack of memory costs only its own row."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from time import monotonic, sleep

from benchmarks.gpu.plan import FAILED, NOT_RUN, Result, Row

ROOT = Path(__file__).parents[2]
WORKER = ("-m", "benchmarks.gpu.worker")
ROW_SECONDS = 240
OFFLINE = {"HF_HUB_OFFLINE": "1", "WANDB_MODE": "disabled", "VLLM_NO_USAGE_STATS": "1"}


def run(rows: Sequence[Row], device: str, folder: Path, deadline: float) -> Iterator[Result]:
    """A worker takes neighbouring rows, since starting one takes longer than most of them."""
    for _, neighbours in groupby(rows, key=lambda row: row.name if row.alone else "vllm" in row.needs):
        pending = []
        for row in neighbours:
            if row.gpu_only and device == "cpu":
                yield row.result(NOT_RUN, "it means something only on a GPU")
            else:
                pending.append(row)
        while pending and monotonic() < deadline:
            with _worker(pending, device, folder) as process:
                while pending:
                    yield (result := _wait(pending.pop(0), process, folder, deadline))
                    if result["status"] == FAILED or monotonic() >= deadline:
                        break
        yield from (row.result(NOT_RUN, "time ran out") for row in pending)


def result_file(folder: Path, row: Row) -> Path:
    return folder / f"{row.name.replace('/', '-')}.json"


@contextmanager
def _worker(rows: list[Row], device: str, folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    elsewhere = "vllm" in rows[0].needs and not find_spec("vllm") and os.environ.get("SWIM_TEST_VLLM_PYTHON")
    python = Path(elsewhere).absolute() if elsewhere and Path(elsewhere).is_file() else sys.executable
    command = [str(python), *WORKER, device, str(folder), *(row.name for row in rows)]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            command, cwd=ROOT, env=os.environ | OFFLINE, stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _wait(row: Row, process: subprocess.Popen[bytes], folder: Path, deadline: float) -> Result:
    path, limit = result_file(folder, row), min(deadline, monotonic() + ROW_SECONDS)
    while not path.exists() and process.poll() is None and monotonic() < limit:
        sleep(0.05)
    if path.exists():
        return json.loads(path.read_bytes())
    if process.poll() is None and limit == deadline:
        return row.result(NOT_RUN, "time ran out")
    fate = f"took over {ROW_SECONDS} s" if process.returncode is None else f"ended with status {process.returncode}"
    return row.result(FAILED, f"its process {fate}", log=(folder / "log").read_text(errors="replace")[-2000:])
