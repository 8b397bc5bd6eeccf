"""The score profiles and lengths of the training essays, without their text."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from swim.core.rubric import Rubric, Scores
from swim.core.runs import read_json, reading, write_json

PROFILES_FILE = "profiles.json"


@dataclass(frozen=True)
class RealProfile:
    scores: Scores
    tokens: int


@dataclass
class ProfileBook:
    """One entry for each training essay, by task."""

    tasks: dict[str, list[RealProfile]] = field(default_factory=dict)

    def nearest(self, task: str, scores: Scores, rubric: Rubric) -> list[RealProfile]:
        """The entries that tie for closest to `scores` on the traits it names."""
        scales = rubric.tasks[task].traits
        entries = self.tasks.get(task, [])

        def distance(entry: RealProfile) -> float:
            gaps = (abs(entry.scores[t] - s) / scales[t].span if t in entry.scores else 1 for t, s in scores.items())
            return round(sum(gaps), 6)

        distances = [distance(entry) for entry in entries]
        least = min(distances, default=0)
        return [entry for entry, gap in zip(entries, distances, strict=True) if gap == least]

    def save(self, model_dir: Path) -> None:
        write_json(
            model_dir / PROFILES_FILE, {task: [vars(e) for e in entries] for task, entries in self.tasks.items()}
        )

    @classmethod
    def load(cls, model_dir: Path) -> ProfileBook:
        with reading(model_dir / PROFILES_FILE):
            stored = read_json(model_dir / PROFILES_FILE)
            return cls({task: [RealProfile(**entry) for entry in entries] for task, entries in stored.items()})
