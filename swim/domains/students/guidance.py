"""Guided records: a pinned target first, then advice that leads to it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING

from swim.core.batches import chunks
from swim.core.hashing import derive_seed
from swim.core.records import LeftOut
from swim.domains.students.records import Record

if TYPE_CHECKING:
    from swim.domains.students.data import StudentDataModule

ROUNDS = 3
"""How often guidance that was refused is made up for from other mistakes."""

LOOK_AHEAD = 16


class GuidanceWriter(ABC):
    """Writes the tutor's turn."""

    @abstractmethod
    def write(self, drafts: Sequence[Record], data: StudentDataModule) -> list[str]:
        """Advice for each draft, in its mode and towards its target; "" where there is none."""


class Templates(GuidanceWriter):
    """The domain's own sentences, which need no model."""

    def write(self, drafts: Sequence[Record], data: StudentDataModule) -> list[str]:
        return [data.advise(draft) for draft in drafts]


class Tutor:
    """Turns mistakes into guided records with the modes in balance, and keeps count of those that it refuses."""

    def __init__(self, data: StudentDataModule) -> None:
        self.data = data
        self.left_out: list[LeftOut] = []

    def guide(self, orders: Sequence[tuple[Sequence[Record], int]]) -> list[Record]:
        """For each list of plain records and a count, up to that many guided ones. The earlier in a list are used first."""
        supplies = [self._drafts(records) for records, _ in orders]
        missing = Counter({place: count for place, (_, count) in enumerate(orders)})
        guided = []
        for _ in range(ROUNDS):
            wanted = [(i, d) for i, count in missing.items() for _, d in zip(range(count), supplies[i], strict=False)]
            if not wanted:
                break
            drafts = self.data.prepare([draft for _, draft in wanted])
            for (place, _), draft, text in zip(
                wanted, drafts, self.data.guidance.write(drafts, self.data), strict=True
            ):
                record = replace(draft, guidance=text.strip())
                if fault := self._fault(record):
                    self.left_out.append(LeftOut(f"guidance for {record.id}", fault))
                else:
                    guided.append(record)
                    missing[place] -= 1
        return guided

    def _fault(self, record: Record) -> str:
        if not record.guidance:
            return "none was written"
        if self.data.modes[record.mode].withholds and self.data.prompter.states_target(record):
            return "it states the answer, which this mode must withhold"
        return ""

    def _drafts(self, records: Sequence[Record]) -> Iterator[Record]:
        """Training takes each mistake in one mode before any in a second. Evaluation takes each in all modes."""
        modes = self.data.used_modes
        if not (records and modes):
            return
        first = derive_seed(records[0].student) % len(modes)
        mistakes: list[Record] = []
        for chunk in chunks(records, LOOK_AHEAD):
            found = self.data.corrections(chunk)
            numbers = Counter[str]()
            Random(derive_seed(chunk[0].id)).shuffle(found)
            for mistake in found:
                numbers[mistake.id] += 1
                mistakes.append(replace(mistake, id=f"{mistake.id}-{numbers[mistake.id]}"))
                own = [modes[(first + len(mistakes)) % len(modes)]] if mistake.split == "train" else modes
                yield from (_in_mode(mistakes[-1], mode) for mode in own)
        for shift in range(1, len(modes)) if records[0].split == "train" else ():
            yield from (_in_mode(m, modes[(first + i + shift) % len(modes)]) for i, m in enumerate(mistakes, 1))


def _in_mode(mistake: Record, mode: str) -> Record:
    return replace(mistake, id=f"{mistake.id}-{mode}", mode=mode)
