"""Every turn of a trial is taken once: it is kept as it arrives, and looked up ever after."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from swim.core.agent import Agent
from swim.core.batches import chunks
from swim.core.episode import Episode, Speaker, Turn
from swim.core.errors import UserError
from swim.core.hashing import digest
from swim.core.runs import reading
from swim.lm.api import ChatAPI

BATCH_SIZE = 64
PAUSES = (0.5, 1, 2, 4)
"""Seconds before each further try."""
MOST_FAILURES_IN_A_ROW = 3
PASSING_ERRORS = ("Timeout", "RateLimit", "Connect")
"""In the names of their classes. Each client library has its own."""
BUSY_STATUSES = (408, 429, 500, 502, 503, 504, 529)


class Journal:
    """Turns by key, and each agent's retries. With a `file` they outlast the process, except for faults."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file
        self.turns: dict[str, Turn] = {}
        self.retries = Counter[str]()
        if file and file.exists():
            whole, line_end, _cut_short = file.read_bytes().rpartition(b"\n")
            with reading(file), file.open("r+b") as stream:
                stream.truncate(len(whole + line_end))
                for entry in map(json.loads, whole.splitlines()):
                    self.turns |= {key: Turn(**turn) for key, turn in entry.get("turns", {}).items()}
                    self.retries.update(entry.get("retries"))

    def keep(self, turns: dict[str, Turn]) -> None:
        self.turns |= turns
        self._append("turns", {key: vars(turn) for key, turn in turns.items() if not turn.fault})

    def count_retries(self, agent: str, count: int) -> None:
        if count:
            self.retries[agent] += count
            self._append("retries", {agent: count})

    def _append(self, kind: str, entries: dict[str, Any]) -> None:
        if self.file and entries:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with self.file.open("a", encoding="utf-8") as stream:
                stream.write(json.dumps({kind: entries}) + "\n")


@dataclass
class Recorded(Agent):
    """Asks an agent only for the turns that the journal lacks, and again if it is busy.

    In bfloat16 a model's answer can depend on what else is in its batch. Since a student answers each history once, two
    tutors who say the same get the same reply.

    Attributes:
        name: Its turns and retries are kept under this.
        batch_size: The most turns that an interruption can lose.
    """

    agent: Agent
    speaker: Speaker
    name: str
    journal: Journal
    batch_size: int = BATCH_SIZE
    failures_in_a_row: int = field(default=0, init=False)

    def act(self, episodes: Sequence[Episode]) -> list[Turn]:
        keys = [
            digest(self.name, e.id, e.seed, e.problem, e.key, e.profile, [turn.text for turn in e.turns])
            for e in episodes
        ]
        missing = {key: e for key, e in zip(keys, episodes, strict=True) if key not in self.journal.turns}
        for batch in chunks(sorted(missing, key=lambda key: missing[key].student), self.batch_size):
            self.journal.keep(dict(zip(batch, self._insist([missing[key] for key in batch]), strict=True)))
        return [self.journal.turns[key] for key in keys]

    def _insist(self, episodes: Sequence[Episode]) -> list[Turn]:
        for pause in (*PAUSES, None):
            try:
                return self._ask(episodes)
            except Exception as error:
                if not _may_pass(error):
                    raise
                fault = f"failed: {type(error).__name__}"
            if pause is not None:
                self.journal.count_retries(self.name, 1)
                time.sleep(pause)
        self.failures_in_a_row += 1
        if self.failures_in_a_row == MOST_FAILURES_IN_A_ROW:
            raise UserError(f"{MOST_FAILURES_IN_A_ROW} calls in a row to a {self.speaker} {fault}.")
        return [Turn(self.speaker, "", fault=fault)] * len(episodes)

    def _ask(self, episodes: Sequence[Episode]) -> list[Turn]:
        retried = self.agent.retried if isinstance(self.agent, ChatAPI) else []
        before = len(retried)
        try:
            turns = self.agent.act(episodes)
        finally:
            self.journal.count_retries(self.name, len(retried) - before)
        if len(turns) != len(episodes) or any(getattr(turn, "speaker", None) != self.speaker for turn in turns):
            raise UserError(f"A {self.speaker}'s `act` must return a Turn({self.speaker!r}, text) for each episode.")
        self.failures_in_a_row = 0
        return turns


def _may_pass(error: Exception) -> bool:
    status = getattr(getattr(error, "response", error), "status_code", getattr(error, "code", None))
    return status in BUSY_STATUSES or any(
        part in cls.__name__ for cls in type(error).__mro__ for part in PASSING_ERRORS
    )
