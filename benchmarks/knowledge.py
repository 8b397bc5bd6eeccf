"""Time reading a generated practice log and fitting its knowledge model, at several sizes, each in a new process."""

import argparse
import json
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy.special import expit

from swim.domains.practice.reading import read_practice
from swim.students.knowledge.log import Log
from swim.students.knowledge.model import KnowledgeModel

ANSWERS_A_STUDENT, PROBLEMS, PROBLEMS_A_SKILL, RUN = 100, 2_000, 20, 10


def write_log(file: Path, rows: int) -> None:
    """Students who work on one skill for a run of problems, and improve within it. All are mixed, in order of time."""
    rng, shape = np.random.default_rng(0), (rows // ANSWERS_A_STUDENT, ANSWERS_A_STUDENT)
    student, step = np.indices(shape)
    skill = rng.integers(PROBLEMS // PROBLEMS_A_SKILL, size=(shape[0], shape[1] // RUN)).repeat(RUN, axis=1)
    problem = skill * PROBLEMS_A_SKILL + rng.integers(PROBLEMS_A_SKILL, size=shape)
    time = 1_700_000_000 + rng.exponential(np.where(step % RUN, 40, 200_000)).cumsum(axis=1).astype(int)
    odds = rng.normal(size=(shape[0], 1)) + rng.normal(size=PROBLEMS)[problem] + np.log1p(step % RUN) - 1
    columns = {"user_id": student, "problem_id": problem, "skill_id": skill, "timestamp": time}
    columns["correct"] = (rng.random(shape) < expit(odds)).astype(int)
    csv.write_csv(pa.table({name: cells.ravel() for name, cells in columns.items()}).sort_by("timestamp"), file)


def measure(file: Path) -> dict[str, float]:
    start = process_time()
    log = Log.from_columns(read_practice(file).rows)
    read, val = process_time(), log.student % 10 == 0
    model = KnowledgeModel.fit(log, ~val, val)
    fitted, peak = process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    loss = -np.log(abs(1 - log.outcome[val] - model.chances(log, val))).mean()
    seconds = {"read_cpu_seconds": read - start, "fit_cpu_seconds": fitted - read}
    return {"rows": len(log), **seconds, "peak_gb": peak, "penalty": model.penalty, "val_log_loss": loss}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, required=True)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000, 10_000_000])
    options, results = parser.parse_args(argv), []
    for rows in options.rows:
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            fresh.submit(int).result()  # started now, its peak memory is not this process's
            write_log(file := Path(folder, "log.csv"), rows)
            results.append(fresh.submit(measure, file).result())
        print(results[-1], flush=True)
        options.json.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
