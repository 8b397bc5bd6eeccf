"""Tasks, their traits and the scale of each."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

Scores = dict[str, float]
"""A snake_case trait name to a score on that trait's own scale. An unscored trait is absent."""


@dataclass(frozen=True)
class Scale:
    """The values a trait can take. `labels` and `descriptors` are empty or hold one entry a level, lowest first."""

    min: float
    max: float
    step: float = 1
    labels: tuple[str, ...] = ()
    descriptors: tuple[str, ...] = ()

    @property
    def span(self) -> float:
        return self.max - self.min

    @property
    def values(self) -> list[float]:
        return [plain_number(self.min + level * self.step) for level in range(round(self.span / self.step) + 1)]

    def level(self, score: float) -> int:
        """The position among `values` of the one nearest to `score`."""
        return round((min(max(score, self.min), self.max) - self.min) / self.step)

    def fraction(self, score: float) -> float:
        return (score - self.min) / self.span

    def show(self, score: float) -> str:
        return self.labels[self.level(score)] if self.labels else str(plain_number(score))

    def __contains__(self, score: float) -> bool:
        return self.min <= score <= self.max and abs(self.min + self.level(score) * self.step - score) < 1e-6


@dataclass(frozen=True)
class Task:
    """An assignment: what students were asked, the passage they read, and the traits it is scored on."""

    text: str
    traits: dict[str, Scale]
    passage: str = ""

    def fractions(self, scores: Scores) -> list[float]:
        """Each trait from 0 at the bottom of its scale to 1 at the top. An unscored one is the mean of the others."""
        known = {trait: self.traits[trait].fraction(score) for trait, score in scores.items()}
        return [known.get(trait, fmean(known.values() or [0.5])) for trait in self.traits]


@dataclass(frozen=True)
class Rubric:
    """Tasks by name. `traits` orders the traits of all tasks; by default, as they first appear."""

    tasks: dict[str, Task]
    traits: tuple[str, ...] = field(default=())

    def __post_init__(self) -> None:
        seen = (trait for task in self.tasks.values() for trait in task.traits)
        object.__setattr__(self, "traits", tuple(dict.fromkeys([*self.traits, *seen])))

    def strength(self, task: str, scores: Scores) -> float:
        """The mean of the scores, each from 0 at the bottom of its scale to 1 at the top; with none, the middle."""
        return fmean(self.tasks[task].fractions(scores))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Rubric:
        def scale(fields: dict[str, Any]) -> Scale:
            return Scale(**{**fields, "labels": tuple(fields["labels"]), "descriptors": tuple(fields["descriptors"])})

        tasks = {
            name: Task(task["text"], {trait: scale(s) for trait, s in task["traits"].items()}, task["passage"])
            for name, task in stored["tasks"].items()
        }
        return cls(tasks, tuple(stored["traits"]))


def plain_number(value: float) -> float:
    """3.0 as 3 and 0.30000000000000004 as 0.3, so that a score is always spelled one way."""
    value = round(float(value), 6)
    return int(value) if value.is_integer() else value
