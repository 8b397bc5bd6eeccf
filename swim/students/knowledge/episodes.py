"""The knowledge model, asked about a subject's episodes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from swim.core.episode import Episode
from swim.core.runs import read_json, reading, write_json
from swim.core.subject import Subject
from swim.students.knowledge.log import Choice, Log
from swim.students.knowledge.model import Choices, KnowledgeModel

CLOCK = "clock.json"
SUREST = 1e-6


class _Step(NamedTuple):
    problem: str
    skill: str
    time: float
    answer: str
    right: bool | None


@dataclass(frozen=True)
class Clock:
    """Whether the logs' times were seconds, and how long a student usually took from one problem to the next."""

    timed: bool = False
    pace: float = 1.0


@dataclass(frozen=True)
class Knowledge:
    """The odds of an episode's options, from its `history`."""

    subject: Subject
    clock: Clock
    model: KnowledgeModel

    def informed(self, episodes: Sequence[Episode]) -> list[Episode]:
        """Each with its `prior`, if a first answer is to be chosen in it."""
        rows = [row for row, e in enumerate(episodes) if not e.guided and self.subject.options(e)]
        asked = [episodes[row] for row in rows]
        log = log_of(self.subject, ([*e.history, e] for e in asked), self.clock.timed)
        places = np.cumsum([len(e.history) + 1 for e in asked], dtype=int) - 1
        ability = self.model.spread * np.array([e.details.get("ability", 0) for e in asked])
        found = priors(self.model, log, places, choices_of(self.subject, len(log), places, asked), ability)
        informed = {row: replace(episodes[row], prior=prior) for row, prior in zip(rows, found, strict=True)}
        return [informed.get(row, episode) for row, episode in enumerate(episodes)]

    def save(self, model_dir: Path) -> None:
        self.model.save(model_dir)
        write_json(model_dir / CLOCK, vars(self.clock))

    @classmethod
    def load(cls, model_dir: Path, subject: Subject) -> Self:
        model = KnowledgeModel.load(model_dir)
        with reading(model_dir / CLOCK):
            return cls(subject, Clock(**read_json(model_dir / CLOCK)), model)


def log_of(subject: Subject, histories: Iterable[Sequence[Episode]], timed: bool) -> Log:
    def step(place: int, episode: Episode) -> _Step:
        skill, time = episode.details.get("skill", ""), episode.time if timed else place
        return _Step(episode.problem, skill, time, subject.normalise(episode.answer), subject.outcome(episode))

    return Log.of([step(*pair) for pair in enumerate(history)] for history in histories)


def choices_of(subject: Subject, rows: int, places: Iterable[int], episodes: Sequence[Episode]) -> Choices | None:
    """For a log of so many `rows`, in which the episodes are at these `places`."""
    if subject.outcome_first:
        return None
    choices: list[Sequence[Choice]] = [()] * rows
    for place, episode, features in zip(places, episodes, subject.features(episodes), strict=True):
        choices[place] = [
            Choice(subject.normalise(option), subject.outcome(replace(episode, text=option)) is True, own)
            for option, own in zip(subject.options(episode), features, strict=True)
        ]
    return choices


def priors(
    model: KnowledgeModel, log: Log, places: np.ndarray, choices: Choices | None, ability: float | np.ndarray = 0.0
) -> list[tuple[float, ...]]:
    """Log-probabilities at each of the ascending `places`. Without choices, those of a wrong and a right answer."""
    rows = np.isin(np.arange(len(log)), places)
    if choices is not None:
        return [tuple(some.tolist()) for some in model.log_probs(log, rows, choices)]
    right = model.chances(log, rows, ability).clip(SUREST, 1 - SUREST)
    return list(map(tuple, np.log(np.column_stack([1 - right, right])).tolist()))
