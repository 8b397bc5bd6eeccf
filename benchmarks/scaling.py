"""Time to load and prepare a table, and the memory of an update, for a number of essays and for ten times as many."""

import argparse
import csv
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import yaml
from lightning.pytorch import Callback, Trainer

from swim.core.batches import stratified_subset
from swim.core.hardware import keep_freed_memory
from swim.core.records import Corpus
from swim.core.runs import write_json
from swim.domains.essays.asap.data import AsapDataModule
from swim.domains.essays.spreadsheet.data import TableDataModule
from swim.modules.sft import SFT
from swim.runs.recipe import TRAINER_DEFAULTS


def write_study(folder: Path, corpus: Corpus, count: int) -> Path:
    """`count` ASAP essays as a user's table, with their overall scores."""
    with (folder / "essays.csv").open("w", encoding="utf-8", newline="") as table:
        rows = [(e.id, e.task, e.text, e.scores["overall"]) for e in stratified_subset(corpus.examples, count, 0)]
        csv.writer(table).writerows([("id", "task", "text", "overall"), *rows])
    rubric = {
        "version": 1,
        "columns": {"id": "id", "task": "task", "text": "text"},
        "traits": {"overall": {"min": 0, "max": 60}},
        "tasks": {name: {"text": task.text, "passage": task.passage} for name, task in corpus.rubric.tasks.items()},
    }
    (folder / "rubric.yaml").write_text(yaml.safe_dump(rubric), encoding="utf-8")
    return folder / "essays.csv"


class OneUpdate(Callback):
    """Notes when preparation ends, and has both sizes update on the same essays."""

    def __init__(self, essays: list[Any]) -> None:
        self.essays = essays

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, batch_idx: int) -> None:
        self.ready = perf_counter()
        batch[:] = self.essays
        Path("/proc/self/clear_refs").write_text("5")  # Linux starts the peak afresh
        self.before = resident_gb("VmRSS")

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.memory = {"resident_gb": self.before, "update_gb": resident_gb("VmHWM") - self.before}


def resident_gb(field: str) -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e9


def measure(table: Path, essays: list[Any]) -> dict[str, float]:
    keep_freed_memory()
    start = perf_counter()
    data = TableDataModule(path=table)
    count, _ = len(data.corpus.examples), data.fingerprint
    loaded = perf_counter()
    probe = OneUpdate(essays)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "limit_val_batches": 0}
    settings: dict[str, Any] = {**TRAINER_DEFAULTS, **quiet, "accelerator": "cpu", "max_steps": 1}
    Trainer(callbacks=[probe], **settings).fit(SFT(), datamodule=data)
    return {"essays": count, "load_seconds": loaded - start, "ready_seconds": probe.ready - start, **probe.memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="The ASAP download.")
    parser.add_argument("--json", type=Path, required=True)
    options = parser.parse_args()
    corpus = AsapDataModule(path=options.data).corpus
    essays = [replace(e, scores={"overall": e.scores["overall"]}) for e in corpus.examples if e.task == "7"][:8]
    rows = []
    for count in (len(corpus.examples) // 10, len(corpus.examples) // 10 * 10):
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows.append(process.submit(measure, write_study(Path(folder), corpus, count), essays).result())
        print(rows[-1], flush=True)
    write_json(options.json, rows)


if __name__ == "__main__":
    main()
