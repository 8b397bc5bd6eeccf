"""Withhold credit from texts that a count of words would take for good essays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from swim.core.episode import Episode
from swim.core.rubric import Rubric
from swim.domains.essays.scorers.norms import Measures

SIGNS = ("order", "topic", "own_share", "fresh_share")
"""Of real work. Each is near zero for one kind of junk: shuffled, off the topic, copied, and repeated."""

ENOUGH = np.array([np.inf, np.inf, 0.5, 0.5])
"""Even where no training essay quotes or repeats, half of a text may."""

EXCEPTIONS = 0.01
FEWEST_ESSAYS = 10


def _signs(measures: Sequence[Measures]) -> np.ndarray:
    return np.array([[getattr(measured, sign) for sign in SIGNS] for measured in measures]).reshape(-1, len(SIGNS))


@dataclass(frozen=True)
class Screen:
    """Credit is whole down to a sign's floor, and gone a width below it. Both are (tasks, signs)."""

    floors: np.ndarray
    widths: np.ndarray

    @classmethod
    def fit(cls, examples: Sequence[Episode], measures: Sequence[Measures], rubric: Rubric) -> Screen:
        """A floor is what nearly all of a task's stronger half shows. A task with few essays is not screened."""
        floors = np.full((len(rubric.tasks), len(SIGNS)), -np.inf)
        widths, signs = np.ones_like(floors), _signs(measures)
        for number, name in enumerate(rubric.tasks):
            rows = np.flatnonzero([example.task == name and bool(example.scores) for example in examples])
            if len(rows) >= FEWEST_ESSAYS:
                levels = [rubric.strength(name, examples[row].scores) for row in rows.tolist()]
                strong = signs[rows[levels >= np.median(levels)]]
                floor = np.quantile(strong, EXCEPTIONS, axis=0).clip(max=ENOUGH)
                width = np.maximum(floor / 2, strong.std(0))
                floors[number], widths[number] = np.where(width > 0, floor, -np.inf), np.where(width > 0, width, 1)
        return cls(floors, widths)

    def credit(self, measures: Sequence[Measures], tasks: Sequence[int]) -> np.ndarray:
        """From 0 to 1, by each text's weakest sign."""
        return (1 + (_signs(measures) - self.floors[list(tasks)]) / self.widths[list(tasks)]).min(1).clip(0, 1)

    @property
    def topic_floors(self) -> np.ndarray:
        return self.floors[:, SIGNS.index("topic")]

    def on_any_topic(self, tasks: Sequence[int]) -> Screen:
        other = Screen(self.floors.copy(), self.widths)
        other.topic_floors[list(tasks)] = -np.inf
        return other
