"""Which of each student's records are used, and for what."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from math import ceil
from random import Random

from swim.core.episode import SPLITS, Episode, Split
from swim.core.errors import UserError
from swim.core.hashing import derive_seed, digest
from swim.core.records import LeftOut
from swim.students.guided import Guide
from swim.students.history import History
from swim.students.roster import named_students
from swim.students.source import StudentSource


class Selection:
    """From everything that students answered to a roster and its records, plain and guided.

    Here a record's `student` is still a label, so that nothing that is drawn or written for it depends on the secret.
    """

    def __init__(self, data: StudentSource, attempts: Sequence[Episode]) -> None:
        self.data = data
        people = {name: data.naming.person(name) for name in {record.student for record in attempts}}
        grouped = defaultdict(list)
        for record in sorted(attempts, key=lambda record: record.time):
            grouped[people[record.student]].append(record)
        usable = {person: own for person, all_ in grouped.items() if (own := [r for r in all_ if not r.history_only])}
        if not usable:
            raise UserError(f"{data.path} holds no answer that can be used.")
        labels = data.naming.labels(
            {person: (_digest(self._early(own)), _digest(own)) for person, own in usable.items()}
        )
        self.names = {name: data.naming.pseudonym(name) for name in people}
        students = {person: self.names[name] for name, person in people.items()}
        self.labels = {students[person]: label for person, label in labels.items()}
        self.pseudonyms = {label: student for student, label in self.labels.items()}

        ranks = {students[person]: self._rank(person, own) for person, own in usable.items()}
        ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
        wanted = named_students(data.students, ranked, data.naming)
        self.roster = data.roster_of(ranked, self.labels, wanted)
        used = {*self.roster.students, *self.roster.pool}
        others = [s for s in ranked if s not in used][: max(0, data.knowledge_students - len(self.roster.pool))]

        def histories(wanted: set[str]) -> dict[str, History]:
            people = sorted((person for person in labels if students[person] in wanted), key=labels.__getitem__)
            return {labels[p]: History(labels[p], grouped[p], data.profile, data.profile_every) for p in people}

        self.histories = histories(used)
        self.everyone = self.histories | histories(set(others))
        """With those from whom only the knowledge model learns."""
        self.unseen = self._unseen_problems()

    def history(self, student: str) -> History:
        return self.histories[self.labels[student]]

    def records(self) -> tuple[list[Episode], list[LeftOut]]:
        guide = Guide(self.data)
        plain, orders, spare = [], [], []
        for student, history in self.histories.items():
            on_roster = self.pseudonyms[student] in self.roster.students
            for split, records in self.data.parts(history, on_roster).items():
                if on_roster or split == "train":
                    kept, mistakes, count = self._choose(records, split, on_roster)
                    plain += kept
                    orders.append((guide.drafts(mistakes), count))
                    spare += [] if on_roster else [orders[-1][0]]
        chosen = self._mark_pooled([*self.data.prepare(plain), *guide.guide(orders)])
        # Students who seldom err leave the pool short of guided records. Those who are only pooled make it up.
        pooled = Counter(record.guided for record in chosen if record.pooled)
        in_turn = (draft for turn in zip_longest(*spare) for draft in turn if draft)
        extra = guide.guide([(in_turn, max(0, self._guided_for(pooled[False]) - pooled[True]))])
        chosen += [replace(record, pooled=True) for record in extra]
        profiled = [self.histories[record.student].profiled(record) for record in guide.with_negations(chosen)]
        return sorted(profiled, key=lambda record: (record.student, record.time)), guide.left_out

    def training_ids(self) -> set[str]:
        """Of every answer that may be learnt from, whatever the limits on records."""
        ids = set[str]()
        for label, history in self.everyone.items():
            on_roster = self.pseudonyms[label] in self.roster.students
            if not on_roster or self.pseudonyms[label] in self.roster.pool:
                ids.update(r.id for r in self.data.parts(history, on_roster)["train"] if r.problem not in self.unseen)
        return ids

    def _early(self, records: list[Episode]) -> list[Episode]:
        """About those that would train, so that nothing is chosen by held-out answers."""
        return records[: int(len(records) * (1 - self.data.val_share - self.data.test_share))]

    def _rank(self, person: str, records: list[Episode]) -> tuple[int, ...]:
        data = self.data
        mistakes = sum(map(data.prompter.is_wrong, self._early(records))) if data.choose == "most_records" else 0
        return *data.standing(person, len(records)), mistakes, derive_seed(data.split_seed, person)

    def _choose(
        self, records: list[Episode], split: Split, on_roster: bool
    ) -> tuple[list[Episode], list[Episode], int]:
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

    def _mark_pooled(self, records: list[Episode]) -> list[Episode]:
        """Of each pooled student's training records, the latest within the limit."""
        taken: dict[tuple[str, bool], int] = defaultdict(int)
        limit, marked = self.data.max_pooled, []
        for record in reversed(records):
            if record.split == "train" and self.pseudonyms[record.student] in self.roster.pool:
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
        splits = [data.parts(self.history(student), on_roster=True) for student in self.roster.students]
        for split in SPLITS[1:]:
            met = {data.kin(record) for parts in splits for record in parts[split]}
            drawn = sorted(met, key=lambda problem: derive_seed(data.split_seed, problem))
            unseen.update(drawn[: ceil(data.held_out_problems * len(met))])
        return {r.problem for history in self.everyone.values() for r in history.records if data.kin(r) in unseen}


def _digest(records: Sequence[Episode]) -> str:
    return digest([(record.problem, record.answer) for record in records])
