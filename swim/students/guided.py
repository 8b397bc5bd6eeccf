"""Guided records: a pinned target first, then advice that leads to it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

from swim.core.batches import chunks
from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.core.records import LeftOut
from swim.students.controls import negated
from swim.students.source import StudentSource

ROUNDS = 3
"""How often guidance that was refused is made up for from other mistakes."""

LOOK_AHEAD = 16


class Guide:
    """Turns mistakes into guided records with the modes in balance, and keeps count of those that it refuses."""

    def __init__(self, data: StudentSource) -> None:
        self.data = data
        self.left_out: list[LeftOut] = []

    def guide(self, orders: Sequence[tuple[Iterator[Episode], int]]) -> list[Episode]:
        """From each supply of drafts, up to so many guided records."""
        missing = [count for _, count in orders]
        guided = []
        for _ in range(ROUNDS):
            wanted = [(i, draft) for i, (supply, _) in enumerate(orders) for draft in islice(supply, missing[i])]
            if not wanted:
                break
            drafts = self.data.prepare([draft for _, draft in wanted])
            texts = iter(self.data.guidance.write([draft for draft in drafts if not draft.guidance], self.data))
            for (place, _), draft in zip(wanted, drafts, strict=True):
                record = draft.advised(draft.guidance or next(texts).strip())
                if fault := self._fault(record):
                    self.left_out.append(LeftOut(f"guidance for {record.id}", fault))
                else:
                    guided.append(record)
                    missing[place] -= 1
        return guided

    def with_negations(self, records: Sequence[Episode]) -> list[Episode]:
        """In a share of the guided training records, the advice rules an answer out, and another one is given.

        It is the target as often as the student's own, so that only the named answer tells which to avoid.
        """

        def turned(record: Episode) -> Episode:
            rng, subject = Random(derive_seed(self.data.split_seed, "negated", record.id)), self.data.prompter
            options = subject.options(record)
            can_turn = record.answer in options if options else record.text == record.key
            if not can_turn or rng.random() >= self.data.negated_share:
                return record
            named, given = rng.sample([record.text, record.answer], 2)
            return replace(negated(record, named, subject), text=given, mode="negated")

        return [turned(record) if record.guided and record.split == "train" else record for record in records]

    def _fault(self, record: Episode) -> str:
        if not record.guidance:
            return "none was written"
        if (mode := self.data.modes.get(record.mode)) and mode.withholds and self.data.prompter.states_target(record):
            return "it states the answer, which this mode must withhold"
        return ""

    def drafts(self, records: Sequence[Episode]) -> Iterator[Episode]:
        """Training takes each mistake in one mode before any in a second. Evaluation takes each in all modes."""
        modes = self.data.used_modes
        if not (records and modes):
            return
        first, training = derive_seed(records[0].student) % len(modes), records[0].split == "train"
        mistakes: list[Episode] = []
        for mistake in self._mistakes(records):
            if mistake.guidance:  # a real tutor's
                yield mistake
                continue
            mistakes.append(mistake)
            own = [modes[(first + len(mistakes)) % len(modes)]] if training else modes
            yield from (_in_mode(mistake, mode) for mode in own)
        for shift in range(1, len(modes) if training else 0):
            yield from (_in_mode(m, modes[(first + i + shift) % len(modes)]) for i, m in enumerate(mistakes, 1))

    def _mistakes(self, records: Sequence[Episode]) -> Iterator[Episode]:
        for chunk in chunks(records, LOOK_AHEAD):
            found, numbers = self.data.corrections(chunk), Counter[str]()
            Random(derive_seed(chunk[0].id)).shuffle(found)
            for mistake in found:
                numbers[mistake.id] += 1
                yield replace(mistake, id=f"{mistake.id}-{numbers[mistake.id]}")


def _in_mode(mistake: Episode, mode: str) -> Episode:
    return replace(mistake, id=f"{mistake.id}-{mode}", mode=mode)
