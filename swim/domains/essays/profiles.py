"""The score profiles and lengths of the training essays, without their text."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from swim.core.rubric import Rubric, Scores
from swim.core.runs import read_json, reading, write_json

PROFILES_FILE = "profiles.json"


def strength(scores: Scores, task: str, rubric: Rubric) -> float:
    """The overall score as a share of its range; without one, the mean of the traits' shares."""
    return rubric.strength(task, {"overall": scores["overall"]} if "overall" in scores else scores)


@dataclass(frozen=True)
class RealProfile:
    scores: Scores
    tokens: int


@dataclass
class ProfileBook:
    """One entry for each training essay, by task."""

    tasks: dict[str, list[RealProfile]] = field(default_factory=dict)

    def save(self, model_dir: Path) -> None:
        write_json(
            model_dir / PROFILES_FILE, {task: [vars(e) for e in entries] for task, entries in self.tasks.items()}
        )

    @classmethod
    def load(cls, model_dir: Path) -> ProfileBook:
        with reading(model_dir / PROFILES_FILE):
            stored = read_json(model_dir / PROFILES_FILE)
            return cls({task: [RealProfile(**entry) for entry in entries] for task, entries in stored.items()})
