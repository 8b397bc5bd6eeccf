"""Which of each student's records are used, and for what."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from math import ceil
from random import Random
from typing import TYPE_CHECKING

from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.core.records import SPLITS, LeftOut, Split
from swim.domains.students.guidance import Tutor
from swim.domains.students.history import History
from swim.domains.students.records import Record
from swim.domains.students.roster import Roster, pseudonym

if TYPE_CHECKING:
    from swim.domains.students.data import StudentDataModule


class Selection:
    """From everything that students answered to a roster and its records, plain and guided."""

    def __init__(self, data: StudentDataModule, attempts: Sequence[Record]) -> None:
        self.data = data
        self.names = {name: pseudonym(name) for name in {record.student for record in attempts}}
        grouped = defaultdict(list)
        for record in attempts:
            grouped[self.names[record.student]].append(record)
        usable = {student: [r for r in records if not r.history_only] for student, records in grouped.items()}
        if not (counts := {student: (len(own), self._early_mistakes(own)) for student, own in usable.items() if own}):
            raise UserError(f"{data.path} holds no answer that can be used.")
        self.roster = Roster.choose(counts, data.students, data.outside_pool, data.pool_size, data.split_seed)
        self.histories = {
            student: History(student, grouped[student], data.profile, data.profile_every)
            for student in sorted({*self.roster.students, *self.roster.pool})
        }
        self.unseen = self._unseen_problems()

    def records(self) -> tuple[list[Record], list[LeftOut]]:
        tutor = Tutor(self.data)
        plain, orders, spare = [], [], []
        for student, history in self.histories.items():
            on_roster = student in self.roster.students
            shares = (self.data.val_share, self.data.test_share) if on_roster or self.data.split_pool else (0, 0)
            for split, records in history.split(*shares).items():
                if on_roster or split == "train":
                    kept, mistakes, count = self._choose(records, split, on_roster)
                    plain += kept
                    orders.append((tutor.drafts(mistakes), count))
                    spare += [] if on_roster else [orders[-1][0]]
        chosen = self._mark_pooled([*self.data.prepare(plain), *tutor.guide(orders)])
        # Students who seldom err leave the pool short of guided records. Those who are only pooled make it up.
        pooled = Counter(record.guided for record in chosen if record.pooled)
        in_turn = (draft for turn in zip_longest(*spare) for draft in turn if draft)
        extra = tutor.guide([(in_turn, max(0, self._guided_for(pooled[False]) - pooled[True]))])
        chosen += [replace(record, pooled=True) for record in extra]
        profiled = [self.histories[record.student].profiled(record) for record in chosen]
        return sorted(profiled, key=lambda record: (record.student, record.time)), tutor.left_out

    def _early_mistakes(self, records: list[Record]) -> int:
        """In the records that would train, so that the roster does not depend on held-out answers."""
        early = int(len(records) * (1 - self.data.val_share - self.data.test_share))
        return sum(map(self.data.is_wrong, sorted(records, key=lambda record: record.time)[:early]))

    def _choose(self, records: list[Record], split: Split, on_roster: bool) -> tuple[list[Record], list[Record], int]:
        """The plain records to keep, those to look for mistakes in, and the number of guided records wanted."""
        data, rng = self.data, Random(derive_seed(self.data.split_seed, records and records[0].id))
        if split != "train":
            drawn = rng.sample(records, len(records))
            mistakes = [record for record in drawn if record.problem in self.unseen] if self.unseen else drawn
            return drawn[: data.max_held_out], mistakes, data.max_guided_held_out
        records = [record for record in records if record.problem not in self.unseen]
        limit = data.max_train if on_roster else data.max_pooled or data.max_train
        start = max(0, len(records) - limit) if limit else 0
        kept, older = records[start:], records[:start]
        return kept, rng.sample(kept, len(kept)) + older[::-1], self._guided_for(len(kept))

    def _guided_for(self, plain: int) -> int:
        return round(plain * self.data.guided_share / (1 - self.data.guided_share))

    def _mark_pooled(self, records: list[Record]) -> list[Record]:
        """Of each pooled student's training records, the latest within the limit."""
        taken: dict[tuple[str, bool], int] = defaultdict(int)
        limit, marked = self.data.max_pooled, []
        for record in reversed(records):
            if record.split == "train" and record.student in self.roster.pool:
                taken[record.student, record.guided] += 1
                room = limit and (self._guided_for(limit) if record.guided else limit)
                marked.append(replace(record, pooled=room is None or taken[record.student, record.guided] <= room))
            else:
                marked.append(record)
        return marked[::-1]

    def _unseen_problems(self) -> set[str]:
        """Drawn from those that the roster meets in each held-out split, as responsiveness is measured on them."""
        data, unseen = self.data, set[str]()
        if not data.held_out_problems:
            return unseen
        splits = [self.histories[student].split(data.val_share, data.test_share) for student in self.roster.students]
        for split in SPLITS[1:]:
            met = {record.problem for parts in splits for record in parts[split]}
            drawn = sorted(met, key=lambda problem: derive_seed(data.split_seed, problem))
            unseen.update(drawn[: ceil(data.held_out_problems * len(met))])
        return unseen
