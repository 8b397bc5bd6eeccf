"""Give a scorer's estimates the mean and spread of real scores.

The estimate with the least error stays close to the mean, so the ends of a scale are hardly ever given. QWK punishes
that, and a reward cannot ask for a level that its verifier never gives.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from swim.core.episode import Episode
from swim.core.rubric import Rubric, Scores, Task
from swim.core.runs import read_json, write_json
from swim.eval.agreement import pool_cells, scored_by_pool
from swim.eval.scoring.base import Scorer, within

CALIBRATION_FILE = "calibration.json"
FEWEST_TO_RESCALE_ON = 20

MOST_STRETCH = 2.5
"""Estimates that barely vary are noise, and are not stretched all the way to the raters' spread."""


class Calibrated(Scorer):
    """Another scorer's expected scores, moved along one line for each task and trait. Small tasks are pooled."""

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

    def match(self, train: Sequence[Episode], unseen: Sequence[Episode], estimates: Sequence[Scores]) -> None:
        """Fit the lines to the other scorer's `estimates` for `unseen` essays, whose own scores play no part."""
        self.lines = {}
        estimated = [replace(example, scores=scores) for example, scores in zip(unseen, estimates, strict=True)]
        pools = pool_cells(self.rubric, estimated, FEWEST_TO_RESCALE_ON)
        sides = scored_by_pool(pools, train), scored_by_pool(pools, estimated)
        for (task, trait), pool in pools.items():
            real, own = (np.array([example.scores[trait] for example in side[pool]]) for side in sides)
            if len(real) and len(own) >= FEWEST_TO_RESCALE_ON:
                stretch = min(real.std() / max(own.std(), 1e-6), MOST_STRETCH)
                self.lines.setdefault(task, {})[trait] = [stretch, real.mean() - stretch * own.mean()]

    def moved(self, examples: Sequence[Episode], estimates: Sequence[Scores]) -> list[Scores]:
        def move(task: str, trait: str, estimate: float) -> float:
            stretch, shift = self.lines.get(task, {}).get(trait, (1, 0))
            return within(self.rubric.tasks[task].traits[trait], stretch * estimate + shift)

        return [
            {trait: move(example.task, trait, estimate) for trait, estimate in scores.items()}
            for example, scores in zip(examples, estimates, strict=True)
        ]

    def expected(self, examples: Sequence[Episode]) -> list[Scores]:
        return self.moved(examples, self.scorer.expected(examples))

    def score(self, examples: Sequence[Episode]) -> list[Scores]:
        return self.rounded(examples, self.expected(examples))

    def for_new_tasks(self, tasks: dict[str, Task]) -> Scorer:
        other = Calibrated(self.scorer.for_new_tasks(tasks))
        other.lines = self.lines
        return other

    def check(self, examples: Sequence[Episode]) -> None:
        self.scorer.check(examples)

    def misfiled(self, examples: Sequence[Episode]) -> dict[str, str | None]:
        return self.scorer.misfiled(examples)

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
