"""Do task-first prompts and task-grouped batches cost quality? Validation loss after the same examples, both ways."""

import argparse
from pathlib import Path
from time import perf_counter
from typing import Any

from lightning.pytorch import Trainer, seed_everything

from swim.core.batches import stratified_subset
from swim.core.episode import Episode, Split
from swim.core.hardware import default_device, keep_freed_memory
from swim.core.runs import write_json
from swim.domains.essays.asap.data import AsapDataModule
from swim.domains.essays.prompts import EssayPrompter
from swim.modules.sft import SFT
from swim.runs.recipe import TRAINER_DEFAULTS
from swim.runs.trainer import fastest_precision

ARMS: dict[str, tuple[Any, int | None]] = {"shipped": ("task_first", 2), "paper": ("profile_first", None)}


class FewerEssays(AsapDataModule):
    def __init__(self, count: int, seed: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count = count
        self.seed = seed

    def examples(self, split: Split) -> list[Episode]:
        examples = super().examples(split)
        return stratified_subset(examples, self.count, self.seed) if split == "train" else examples


def train(options: argparse.Namespace, arm: str, seed: int) -> dict[str, Any]:
    order, tasks_per_batch = ARMS[arm]
    seed_everything(seed, verbose=False)
    data = FewerEssays(
        options.examples,
        seed,
        path=options.data,
        tasks=options.tasks,
        max_eval=options.validation,
        tasks_per_batch=tasks_per_batch,
        prompt=EssayPrompter(order),
    )
    module = SFT(lr=options.lr)
    precision = fastest_precision(default_device())
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    settings: dict[str, Any] = {**TRAINER_DEFAULTS, **quiet, "devices": 1, "max_epochs": 1, "precision": precision}
    start = perf_counter()
    Trainer(**settings).fit(module, datamodule=data)
    return {"arm": arm, "seed": seed, "val_loss": module.metrics["val/loss"], "seconds": perf_counter() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="The ASAP download.")
    parser.add_argument("--json", type=Path, required=True)
    parser.add_argument("--tasks", help="Such as 1,3,5,7. Default: all.")
    parser.add_argument("--examples", type=int, default=192)
    parser.add_argument("--validation", type=int, default=64)
    parser.add_argument("--lr", type=float, default=1e-3)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    options = parser.parse_args()
    keep_freed_memory()
    shared = {key: getattr(options, key) for key in ("tasks", "examples", "validation", "lr")}
    rows = []
    for seed in options.seeds:
        for arm in ARMS:
            rows.append(train(options, arm, seed) | shared)
            write_json(options.json, rows)
            print(rows[-1], flush=True)


if __name__ == "__main__":
    main()
