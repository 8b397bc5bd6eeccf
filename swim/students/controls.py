"""The held-out records that are evaluated, and their copies with the guidance taken away or swapped."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from swim.core.batches import stratified_subset
from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.core.subject import Subject


def seeded_subset(records: Sequence[Episode], size: int | None, seed: int) -> list[Episode]:
    """Up to `size` plain records and `size` guided ones, from each student and mode in proportion."""
    if size is None:
        return list(records)
    strata = [replace(record, task=f"{record.label} {record.mode}") for record in records]
    strata.sort(key=lambda record: derive_seed(seed, record.task))  # or a small subset would be of the first students
    chosen = {
        record.id
        for guided in (False, True)
        for record in stratified_subset([record for record in strata if record.guided == guided], size, seed)
    }
    return [record for record in records if record.id in chosen]


def negated(record: Episode, answer: str, subject: Subject) -> Episode:
    """With advice against this answer."""
    return record.advised(Random(derive_seed(record.id)).choice(subject.negations).format(answer))


def with_controls(
    evaluated: Sequence[Episode], donors: Sequence[Episode], subject: Subject, seed: int
) -> list[Episode]:
    """Each guided record is followed by itself without advice, and with advice in its mode towards another target.

    If its advice names the target, it is also followed by itself with advice against that.
    """
    by_mode, normalise = defaultdict(list), subject.normalise
    for donor in donors:
        if donor.guided:
            by_mode[donor.mode].append((normalise(donor.text), donor.guidance))
    records = []
    for record in evaluated:
        records.append(record)
        if record.guided:
            records.append(record.advised("", control="empty"))
            advice, target = by_mode[record.mode], normalise(record.text)
            start = Random(derive_seed(seed, record.id)).randrange(len(advice))
            in_turn = (advice[(start + i) % len(advice)] for i in range(len(advice)))
            if other := next((text for to, text in in_turn if to != target and text != record.guidance), None):
                records.append(record.advised(other, control="shuffled"))
            if subject.states_target(record) and (subject.options(record) or record.text == record.key):
                records.append(replace(negated(record, record.text, subject), control="negated"))
    return records
