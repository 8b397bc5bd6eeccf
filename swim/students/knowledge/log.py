"""Students' histories as columns of numbers. Every text is replaced by its hash on the way in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import pandas as pd

from swim.core.hashing import derive_seed


class Attempt(Protocol):
    """One step of a student's history."""

    @property
    def problem(self) -> str: ...

    @property
    def skill(self) -> str:
        """What the problem practises. If it is empty, the problem is a skill of its own."""

    @property
    def time(self) -> float:
        """Seconds, from any origin."""

    @property
    def answer(self) -> str:
        """In the one spelling that `Choice.answer` has. Empty if the log has only right and wrong."""

    @property
    def right(self) -> bool | None:
        """None if the problem was only shown, with its answer."""


@dataclass(frozen=True)
class Choice:
    """An answer that could be given. `features` are the subject's own, by name; a missing one counts as 0."""

    answer: str
    right: bool = False
    features: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Log:
    """A row for each attempt. A student's rows are together, oldest first. `outcome` is 1, 0, or NaN if only shown."""

    student: np.ndarray
    time: np.ndarray
    problem: np.ndarray
    skill: np.ndarray
    answer: np.ndarray
    outcome: np.ndarray

    @classmethod
    def of(cls, histories: Iterable[Sequence[Attempt]]) -> Log:
        """From each student's attempts, oldest first."""
        steps = [(student, attempt) for student, history in enumerate(histories) for attempt in history]
        names = "time", "problem", "skill", "answer", "right"
        columns = {name: [getattr(attempt, name) for _, attempt in steps] for name in names}
        return cls.from_columns(columns | {"student": [student for student, _ in steps]})

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any] | pd.DataFrame) -> Log:
        """From `student` and the members of `Attempt`, as lists or a frame. The rows keep their order."""
        student = pd.Series(columns["student"]).factorize()[0]
        time = np.asarray(columns["time"], float)
        moved_on = np.diff(student)
        if not (np.isfinite(time).all() and (moved_on >= 0).all() and (np.diff(time)[moved_on == 0] >= 0).all()):
            raise ValueError("Each student's attempts must be together and in order of time.")
        problem, skill, answer = (hashes(columns[name]) for name in ("problem", "skill", "answer"))
        skill = np.where(skill == hashed(""), problem, skill)
        return cls(student, time, problem, skill, answer, np.asarray(columns["right"], float))

    def __len__(self) -> int:
        return len(self.student)

    def __getitem__(self, rows: slice | np.ndarray) -> Log:
        return Log(**{name: column[rows] for name, column in vars(self).items()})

    def followed_by(self, others: Log | None) -> Log:
        """With the rows of other students after its own."""
        if others is None:
            return self
        theirs = vars(others) | {"student": others.student + len(self)}
        return Log(**{name: np.append(column, theirs[name]) for name, column in vars(self).items()})

    @property
    def answered(self) -> np.ndarray:
        return ~np.isnan(self.outcome)

    @property
    def step(self) -> np.ndarray:
        """How many attempts the student had made before."""
        return np.arange(len(self)) - np.searchsorted(self.student, self.student)

    def blocks(self, size: int) -> Iterator[slice]:
        """Runs of whole students with about so many rows."""
        starts = np.unique(np.searchsorted(self.student, self.student[::size]))
        return (slice(start, end) for start, end in pairwise([*starts, len(self)]))


@lru_cache(maxsize=1 << 16)
def hashed(text: str) -> np.uint64:
    return np.uint64(derive_seed(text))


def hashes(texts: Sequence[str] | pd.Series) -> np.ndarray:
    if isinstance(texts, pd.Series):
        codes, distinct = texts.factorize(use_na_sentinel=False)
        return hashes(distinct.tolist())[codes]
    return np.fromiter(map(hashed, texts), np.uint64, len(texts))


def joined(first: np.ndarray, second: np.ndarray | np.uint64) -> np.ndarray:
    """One hash for each ordered pair of hashes."""
    return (first ^ (first >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15) + second


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The values of the wanted ones among sorted `keys`, and 0 for the rest."""
    places = np.searchsorted(keys, wanted)
    known = places < len(keys)
    known[known] = keys[places[known]] == wanted[known]
    found = np.zeros((len(wanted), *values.shape[1:]))
    found[known] = values[places[known]]
    return found
