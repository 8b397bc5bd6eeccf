"""Ridge regression on n-grams and surface measures: a verifier that a few hundred essays can train."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from swim.core.errors import UserError
from swim.core.records import Example
from swim.core.rubric import Rubric, Scale, Scores
from swim.scorers.base import Scorer, within
from swim.scorers.features import Counts, FeatureSpace
from swim.scorers.ridge import inner_products, solve_ridge

MOST_IN_ONE_FIT = 3000
"""An exact fit takes cubic time, so more essays than this are fitted in parts, which are averaged."""

MOST_STRETCH = 2.5
"""Predictions that barely vary are noise, and are not stretched all the way to the raters' spread."""

TASK_PRIOR = 5
"""A task's mean score starts from that of all tasks, which counts as this many essays."""

TEXTS_AT_ONCE = 1024


@dataclass(frozen=True)
class Regression:
    """For tasks on the same scales. `weights` is (features, traits) and `offsets` (tasks, traits)."""

    space: FeatureSpace
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, examples: Sequence[Example], tasks: list[str], scales: dict[str, Scale]) -> Regression:
        counts = Counts.of([example.text for example in examples])
        space = FeatureSpace.fit(counts)
        rows = space.rows(counts)
        scores = np.array([[e.scores.get(trait, np.nan) for trait in scales] for e in examples], np.float32)
        task_of = np.array([tasks.index(example.task) for example in examples])
        middles = np.array([scale.min + scale.span / 2 for scale in scales.values()])

        def task_means(values: np.ndarray, default: np.ndarray | float = 0) -> np.ndarray:
            overall = np.ma.masked_invalid(values).mean(0).filled(default)
            own = [values[task_of == task] for task in range(len(tasks))]
            means = [(np.nansum(v, 0) + TASK_PRIOR * overall) / (np.isfinite(v).sum(0) + TASK_PRIOR) for v in own]
            return np.array(means, np.float32)

        def spread(values: np.ndarray) -> np.ndarray:
            return np.ma.masked_invalid(values - task_means(values)[task_of]).std(0).filled(0)

        targets = scores - task_means(scores)[task_of]
        duals, held_out = np.empty_like(targets), np.empty_like(targets)
        parts = ceil(len(examples) / MOST_IN_ONE_FIT)
        for part in (slice(start, None, parts) for start in range(parts)):
            duals[part], held_out[part] = solve_ridge(inner_products(rows[part]), targets[part])
        # Regression pulls towards the mean, which QWK punishes: give unseen essays the spread of the real scores.
        stretch = np.minimum(spread(scores) / spread(held_out).clip(min=1e-6), MOST_STRETCH)
        weights = (rows.T @ duals * stretch / parts).astype(np.float32, order="C")
        return cls(space, weights, task_means(scores - stretch * held_out, middles))


class LinearScorer(Scorer):
    """Fits in seconds on a CPU, and reads texts of any length. Tasks with the same scales learn from each other."""

    kind = "linear"

    def settings(self) -> dict[str, Any]:
        return {}

    def setup(self, rubric: Rubric, device: torch.device) -> None:
        self.rubric = rubric
        pools = defaultdict(list)
        for name, task in rubric.tasks.items():
            pools[frozenset((trait, *scale.values) for trait, scale in task.traits.items())].append(name)
        self.pools: list[list[str]] = list(pools.values())
        self.regressions: list[Regression] = []

    def fit(self, train: Sequence[Example], val: Sequence[Example]) -> None:
        self.regressions = []
        for tasks in self.pools:
            if not (examples := [example for example in train if example.task in tasks]):
                raise UserError(f"Task {tasks[0]} has no training essays. Add some, or leave it out with --data.tasks.")
            self.regressions.append(Regression.fit(examples, tasks, self.rubric.tasks[tasks[0]].traits))

    def score(self, examples: Sequence[Example]) -> list[Scores]:
        return self.rounded(examples, self.expected(examples))

    def expected(self, examples: Sequence[Example]) -> list[Scores]:
        scores: dict[int, Scores] = {}
        for tasks, regression in zip(self.pools, self.regressions, strict=True):
            scales = self.rubric.tasks[tasks[0]].traits
            pool = [example for example in examples if example.task in tasks]
            for start in range(0, len(pool), TEXTS_AT_ONCE):
                batch = pool[start : start + TEXTS_AT_ONCE]
                estimates = regression.space.rows(Counts.of([example.text for example in batch])) @ regression.weights
                for example, row in zip(batch, estimates, strict=True):
                    row = row + regression.offsets[tasks.index(example.task)]
                    scores[id(example)] = {
                        trait: within(scale, value if example.text.strip() else scale.min)
                        for (trait, scale), value in zip(scales.items(), row, strict=True)
                    }
        return [scores[id(example)] for example in examples]

    def save(self, model_dir: Path) -> None:
        model_dir.mkdir(parents=True, exist_ok=True)
        for number, regression in enumerate(self.regressions):
            arrays = {**vars(regression.space), "weights": regression.weights, "offsets": regression.offsets}
            save_file(arrays, _weights_file(model_dir, number))

    def load(self, model_dir: Path, rubric: Rubric, device: torch.device) -> None:
        self.setup(rubric, device)
        for number in range(len(self.pools)):
            arrays = load_file(_weights_file(model_dir, number))
            weights, offsets = arrays.pop("weights"), arrays.pop("offsets")
            self.regressions.append(Regression(FeatureSpace(**arrays), weights, offsets))


def _weights_file(model_dir: Path, pool: int) -> Path:
    return model_dir / f"linear-{pool}.safetensors"
