"""Runs rows until one fails, which may spoil the device: `python -m benchmarks.gpu.worker DEVICE FOLDER ROW...`"""

import gc
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from time import perf_counter

import torch

from benchmarks.gpu.bench import Bench
from benchmarks.gpu.plan import FAILED, NOT_RUN, PASSED, ROWS, Failed, NotRun, Result, Row
from benchmarks.gpu.supervisor import result_file
from swim.core.runs import write_json


def attempt(row: Row, bench: Bench) -> Result:
    if bench.on_gpu and not torch.cuda.is_available():
        return row.result(NOT_RUN, "torch sees no GPU; --device cpu runs the rows on tiny shapes")
    if missing := [module for module in row.needs if not find_spec(module)]:
        return row.result(NOT_RUN, f"{missing[0]} is not installed")
    try:
        return row.result(PASSED, **resolve_name(f"benchmarks.gpu.{row.check}")(bench, *row.arguments))
    except NotRun as reason:
        return row.result(NOT_RUN, str(reason))
    except Failed as reason:
        return row.result(FAILED, str(reason), **reason.figures)
    except Exception as error:
        return row.result(FAILED, repr(error)[:300], log=traceback.format_exc()[-2000:])


def main(device: str, folder: str, *names: str) -> None:
    bench = Bench(torch.device(device), Path(folder))
    hardware = torch.cuda.get_device_name() if bench.on_gpu and torch.cuda.is_available() else "cpu"
    for row in (row for row in ROWS if row.name in names):
        start = perf_counter()
        result = attempt(row, bench) | {"hardware": hardware, "torch": torch.__version__}
        write_json(result_file(bench.folder, row), result | {"row_seconds": perf_counter() - start})
        if result["status"] == FAILED:
            return
        gc.collect()
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main(*sys.argv[1:])
