"""Give a scorer's estimates the mean and spread of real scores.

The estimate with the least error stays close to the mean, so the ends of a scale are hardly ever given. QWK punishes
that, and a reward cannot ask for a level that its verifier never gives.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from swim.core.batches import by_task
from swim.core.records import Example
from swim.core.rubric import Rubric, Scores, Task
from swim.core.runs import read_json, write_json
from swim.scorers.base import Scorer, within

CALIBRATION_FILE = "calibration.json"
FEWEST_TO_RESCALE_ON = 20

MOST_STRETCH = 2.5
"""Estimates that barely vary are noise, and are not stretched all the way to the raters' spread."""


class Calibrated(Scorer):
    """Another scorer's expected scores, moved along one line for each task and trait."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.kind = scorer.kind  # type: ignore[misc]
        self.lines: dict[str, dict[str, list[float]]] = {}

    @property
    def rubric(self) -> Rubric:  # type: ignore[override]
        return self.scorer.rubric

    @property
    def texts_cut(self) -> int:  # type: ignore[override]
        return self.scorer.texts_cut

    def match(self, train: Sequence[Example], unseen: Sequence[Example], estimates: Sequence[Scores]) -> None:
        """Fit the lines to the other scorer's `estimates` for `unseen` essays, whose own scores play no part."""
        self.lines = {}
        for task, examples in by_task(train).items():
            own = [scores for example, scores in zip(unseen, estimates, strict=True) if example.task == task]
            for trait in self.rubric.tasks[task].traits:
                real = np.array([example.scores[trait] for example in examples if trait in example.scores])
                if len(real) and len(own) >= FEWEST_TO_RESCALE_ON:
                    estimated = np.array([scores[trait] for scores in own])
                    stretch = min(real.std() / max(estimated.std(), 1e-6), MOST_STRETCH)
                    self.lines.setdefault(task, {})[trait] = [stretch, real.mean() - stretch * estimated.mean()]

    def moved(self, examples: Sequence[Example], estimates: Sequence[Scores]) -> list[Scores]:
        def move(task: str, trait: str, estimate: float) -> float:
            stretch, shift = self.lines.get(task, {}).get(trait, (1, 0))
            return within(self.rubric.tasks[task].traits[trait], stretch * estimate + shift)

        return [
            {trait: move(example.task, trait, estimate) for trait, estimate in scores.items()}
            for example, scores in zip(examples, estimates, strict=True)
        ]

    def expected(self, examples: Sequence[Example]) -> list[Scores]:
        return self.moved(examples, self.scorer.expected(examples))

    def score(self, examples: Sequence[Example]) -> list[Scores]:
        return self.rounded(examples, self.expected(examples))

    def for_new_tasks(self, tasks: dict[str, Task]) -> Scorer:
        other = Calibrated(self.scorer.for_new_tasks(tasks))
        other.lines = self.lines
        return other

    def check(self, examples: Sequence[Example]) -> None:
        self.scorer.check(examples)

    def settings(self) -> dict[str, Any]:
        return self.scorer.settings()

    def save(self, model_dir: Path) -> None:
        self.scorer.save(model_dir)
        write_json(model_dir / CALIBRATION_FILE, self.lines)

    def load(self, model_dir: Path, rubric: Rubric, device: torch.device) -> None:
        self.scorer.load(model_dir, rubric, device)
        self.lines = read_json(model_dir / CALIBRATION_FILE)

    def freeze(self) -> None:
        self.scorer.freeze()
