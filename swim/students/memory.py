"""A simulated student who remembers. All that they know is their history, so it can be saved and played again."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

import pandas as pd

from swim.core.agent import Agent
from swim.core.episode import Episode, Turn
from swim.core.errors import Remark, UserError
from swim.core.hashing import derive_seed
from swim.core.subject import RIGHT, WRONG, Subject
from swim.students.knowledge.episodes import Clock
from swim.students.times import read_times

Row = Mapping[str, Any] | Episode
Pose = Callable[[str, Sequence[str], str | None, Sequence[Episode]], Episode]
"""From a problem, its choices and key, and the student's history, to the episode in which they meet it."""

TIMELESS = "This run's data had no dated answers to learn forgetting from, so waiting changes nothing."


@dataclass
class Student:
    """What a simulator's `student` gives.

    Attributes:
        history: Each problem that was asked, with its time and all that was said about it.
        waited: The seconds since the last of them, beyond the usual time between two problems.
    """

    agent: Agent = field(repr=False)
    pose: Pose = field(repr=False)
    seed: int = 0
    history: list[Episode] = field(default_factory=list)
    clock: Clock = field(default_factory=Clock, repr=False)
    waited: float = 0.0

    def ask(self, problem: str = "", choices: Sequence[str] = (), key: str | None = None) -> str:
        """The student's answer. A problem from the run's data brings its own choices and key."""
        now = self.waited + (self.history[-1].time + self.clock.pace if self.history else 0)
        episode = self.pose(problem, choices, key, self.history)
        self.history.append(self._answered(replace(episode, time=now, seed=derive_seed(self.seed, len(self.history)))))
        self.waited = 0
        return self.history[-1].turns[-1].text

    def tell(self, message: str) -> str:
        """The student's reply to what a tutor says about the latest problem."""
        if not (self.history and self.history[-1].turns):
            raise UserError("A tutor's message is about an answer. Call `ask` first.")
        self.history[-1] = self._answered(self.history[-1].then(Turn("tutor", message)))
        return self.history[-1].turns[-1].text

    def wait(self, days: float = 0, hours: float = 0, minutes: float = 0) -> None:
        """Let time pass before the next problem."""
        if not all(0 <= part < 1e8 for part in (days, hours, minutes)):
            raise UserError("`wait` takes days, hours and minutes of 0 or more.")
        if not self.clock.timed:
            warnings.warn(TIMELESS, Remark, stacklevel=2)
        self.waited += timedelta(days=days, hours=hours, minutes=minutes).total_seconds()

    def _answered(self, episode: Episode) -> Episode:
        (turn,) = self.agent.act([episode])
        return replace(episode.then(turn), history=())


def read_history(
    given: Iterable[Row] | pd.DataFrame, problems: Mapping[str, Episode], subject: Subject, pace: float
) -> list[Episode]:
    """Oldest first. Rows without times follow one another at the usual `pace`."""
    rows: list[Any] = given.to_dict("records") if isinstance(given, pd.DataFrame) else list(given)
    if all(isinstance(row, Episode) for row in rows):
        return sorted(rows, key=lambda episode: episode.time)
    if not all(isinstance(row, Mapping) for row in rows):
        raise UserError('A history is a list of rows such as {"problem": "2 + 2?", "answer": "5", "key": "4"}.')
    filled = [{name: str(cell).strip() for name, cell in row.items() if not pd.isna(cell)} for row in rows]
    times = read_times([row.get("time", "") for row in filled], lambda place: f"Row {place + 1} of the history")
    if None in times and any(time is not None for time in times):
        raise UserError(f"Row {times.index(None) + 1} of the history has no time. Give one in every row, or in none.")
    steps = [
        replace(_step(place, row, problems, subject), time=place * pace if time is None else time)
        for place, (row, time) in enumerate(zip(filled, times, strict=True))
    ]
    return sorted(steps, key=lambda step: step.time)


def _step(place: int, row: dict[str, str], problems: Mapping[str, Episode], subject: Subject) -> Episode:
    marks = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}
    correct = marks.get(row.get("correct", "").lower())
    if not row.get("problem") or (correct is None and ("correct" in row or "answer" not in row)):
        raise UserError(f"Row {place + 1} of the history needs a `problem`, and an `answer` or `correct` as 1 or 0.")
    known = problems.get(row["problem"], Episode())
    key, details = row.get("key", known.key), known.details | ({"skill": row["skill"]} if "skill" in row else {})
    step = Episode(problem=row["problem"], text=row.get("answer", WRONG), key=key, details=details)
    if correct is None:
        correct = subject.same(step.text, key) if key else None
    return step if correct is None else replace(step, key=key or RIGHT, text=(key or RIGHT) if correct else step.text)
