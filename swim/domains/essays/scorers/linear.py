"""Ridge regression on n-grams and surface measures: a verifier that a few hundred essays can train."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch

from swim.core.arrays import read_arrays, write_arrays
from swim.core.batches import by_task, chunks
from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.rubric import Rubric, Scale, Scores, Task
from swim.domains.essays.scorers.features import Counts, FeatureSpace
from swim.domains.essays.scorers.norms import Measures, Norms, Wording
from swim.domains.essays.scorers.ridge import inner_products, solve_ridge
from swim.domains.essays.scorers.screen import Screen
from swim.eval.scoring.base import Scorer, within
from swim.eval.scoring.calibration import MOST_STRETCH

MOST_IN_ONE_FIT = 3000
"""An exact fit takes cubic time, so more essays than this are fitted in parts, which are averaged."""

TASK_PRIOR = 5
"""A task's mean score starts from that of all tasks, which counts as this many essays."""

TEXTS_AT_ONCE = 1024
FEWEST_TO_TELL_TOPIC, MOST_TO_TELL_TOPIC = 3, 40
NORMS_FILE, SCREEN_FILE = "norms.safetensors", "screen.safetensors"


@dataclass(frozen=True)
class Regression:
    """For tasks on the same scales. `weights` is (features, traits) and `offsets` (tasks, traits)."""

    space: FeatureSpace
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, examples: Sequence[Episode], counts: Counts, tasks: list[str], scales: dict[str, Scale]) -> Regression:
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
    """Fits in seconds on a CPU, and reads texts of any length. Tasks with the same scales learn from each other.

    Repeats are struck out, and a text that is shuffled, off the topic or mostly copied is marked down.
    """

    kind = "linear"
    norms: Norms
    screen: Screen

    def settings(self) -> dict[str, Any]:
        return {}

    def setup(self, rubric: Rubric, device: torch.device) -> None:
        self.rubric = rubric
        pools = defaultdict(list)
        for name, task in rubric.tasks.items():
            pools[frozenset((trait, *scale.values) for trait, scale in task.traits.items())].append(name)
        self.pools: list[list[str]] = list(pools.values())
        self.regressions: list[Regression] = []

    def check_ahead(self, rubric: Rubric, examples: Sequence[Episode]) -> None:
        self.setup(rubric, torch.device("cpu"))
        self._require_essays([example for example in examples if example.split == "train"])

    def _require_essays(self, train: Sequence[Episode]) -> None:
        tasks = {example.task for example in train}
        if lacking := next((pool[0] for pool in self.pools if tasks.isdisjoint(pool)), None):
            raise UserError(f"Task {lacking} has no training essays. Add some, or leave it out with --data.tasks.")

    def fit(self, train: Sequence[Episode], val: Sequence[Episode]) -> None:
        self._require_essays(train)
        wordings = [Wording.of(example) for example in train]
        self.norms = Norms.fit(wordings)
        tasks = (self.rubric.tasks[example.task] for example in train)
        measures = [self.norms.measure(*pair, trained_on=True) for pair in zip(wordings, tasks, strict=True)]
        self.screen = Screen.fit(train, measures, self.rubric)
        self.regressions = []
        for pool in self.pools:
            rows = [row for row, example in enumerate(train) if example.task in pool]
            counts = _counts([wordings[row] for row in rows], [measures[row] for row in rows])
            scales = self.rubric.tasks[pool[0]].traits
            self.regressions.append(Regression.fit([train[row] for row in rows], counts, pool, scales))

    def _read(self, examples: Sequence[Episode]) -> tuple[Counts, np.ndarray]:
        """What the regression sees of the texts, and the credit of each."""
        wordings = [Wording.of(example) for example in examples]
        measures = [self.norms.measure(w, self.rubric.tasks[e.task]) for w, e in zip(wordings, examples, strict=True)]
        credit = self.screen.credit(measures, [list(self.rubric.tasks).index(example.task) for example in examples])
        return _counts(wordings, measures), credit * [bool(wording.text) for wording in wordings]

    def score(self, examples: Sequence[Episode]) -> list[Scores]:
        return self.rounded(examples, self.expected(examples))

    def expected(self, examples: Sequence[Episode]) -> list[Scores]:
        scores: dict[int, Scores] = {}
        for tasks, regression in zip(self.pools, self.regressions, strict=True):
            scales = self.rubric.tasks[tasks[0]].traits
            for batch in chunks([example for example in examples if example.task in tasks], TEXTS_AT_ONCE):
                counts, credit = self._read(batch)
                offsets = regression.offsets[[tasks.index(example.task) for example in batch]]
                estimates = regression.space.rows(counts) @ regression.weights + offsets
                for example, row, share in zip(batch, estimates, credit, strict=True):
                    scores[id(example)] = {
                        trait: within(scale, scale.min + share * (within(scale, value) - scale.min))
                        for (trait, scale), value in zip(scales.items(), row, strict=True)
                    }
        return [scores[id(example)] for example in examples]

    def misfiled(self, examples: Sequence[Episode]) -> dict[str, str | None]:
        floors = {
            name: floor for name, floor in zip(self.rubric.tasks, self.screen.topic_floors, strict=True) if floor > 0
        }
        found: dict[str, str | None] = {}
        for name, essays in by_task(examples).items():
            if name in floors and len(essays) >= FEWEST_TO_TELL_TOPIC:
                sample = [Wording.of(essay) for essay in essays[:: ceil(len(essays) / MOST_TO_TELL_TOPIC)]]
                if self._typical_topic(sample, name) < floors[name] / 2:
                    fits = {other: self._typical_topic(sample, other) / floor for other, floor in floors.items()}
                    best = max(fits, key=fits.__getitem__)
                    found[name] = best if fits[best] >= 1 else None
        return found

    def _typical_topic(self, wordings: Sequence[Wording], task: str) -> float:
        return float(np.median([self.norms.topic(wording.on_task(task)) for wording in wordings]))

    def for_new_tasks(self, tasks: dict[str, Task]) -> Scorer:
        other = copy(self)
        other.rubric = replace(self.rubric, tasks=self.rubric.tasks | tasks)
        other.screen = self.screen.on_any_topic([list(self.rubric.tasks).index(name) for name in tasks])
        return other

    def save(self, model_dir: Path) -> None:
        model_dir.mkdir(parents=True, exist_ok=True)
        write_arrays(model_dir / NORMS_FILE, vars(self.norms))
        write_arrays(model_dir / SCREEN_FILE, vars(self.screen))
        for number, regression in enumerate(self.regressions):
            arrays = {**vars(regression.space), "weights": regression.weights, "offsets": regression.offsets}
            write_arrays(_weights_file(model_dir, number), arrays)

    def load(self, model_dir: Path, rubric: Rubric, device: torch.device) -> None:
        self.setup(rubric, device)
        self.norms = Norms(**read_arrays(model_dir / NORMS_FILE))
        self.screen = Screen(**read_arrays(model_dir / SCREEN_FILE))
        for number in range(len(self.pools)):
            arrays = read_arrays(_weights_file(model_dir, number))
            weights, offsets = arrays.pop("weights"), arrays.pop("offsets")
            self.regressions.append(Regression(FeatureSpace(**arrays), weights, offsets))


def _counts(wordings: Sequence[Wording], measures: Sequence[Measures]) -> Counts:
    """The topic is left to the screen, so that a new assignment's essays can be scored."""
    return Counts.of([wording.text for wording in wordings], [measured[1:] for measured in measures])


def _weights_file(model_dir: Path, pool: int) -> Path:
    return model_dir / f"linear-{pool}.safetensors"
