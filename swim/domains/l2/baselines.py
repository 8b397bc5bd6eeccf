"""Answers that need no model. Those for essays show how much of F's range means anything."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING

from swim.core.episode import Episode
from swim.core.hashing import derive_seed

if TYPE_CHECKING:
    from swim.students.data import StudentDataModule


def blank(records: Sequence[Episode]) -> list[str | None]:
    """No text, which F cannot tell from a flawless one."""
    return [None if record.guided else "" for record in records]


def other_learner(data: StudentDataModule, records: Sequence[Episode]) -> list[str | None]:
    """F's floor: a real essay by someone else, on the same topic if there is one."""
    essays = [essay for history in data.selection.histories.values() for essay in history.records]

    def draw(record: Episode) -> str | None:
        others = [essay for essay in essays if essay.label != record.label]
        others = [essay for essay in others if essay.problem == record.problem] or others
        return Random(derive_seed(data.split_seed, record.id)).choice(others).answer if others else None

    return [None if record.guided else draw(record) for record in records]


def same_learner(data: StudentDataModule, records: Sequence[Episode]) -> list[str | None]:
    """F's ceiling: the learner's own other essay that is nearest in time."""

    def nearest(record: Episode) -> str | None:
        others = [essay for essay in data.selection.histories[record.label].records if essay.id != record.id]
        return min(others, key=lambda essay: abs(essay.time - record.time)).answer if others else None

    return [None if record.guided else nearest(record) for record in records]


def lookup(data: StudentDataModule, records: Sequence[Episode]) -> list[str | None]:
    """The commonest training correction of the same words and kind of error, or else of that kind."""
    counts: dict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)

    def keys(record: Episode) -> list[tuple[str, str | None]]:
        return [(record.details["kind"], wrong) for wrong in (record.details["wrong"].lower(), None)]

    for seen in data.records("train"):
        for key in keys(seen) if seen.guided else ():
            counts[key][data.prompter.normalise(seen.text)] += 1

    def commonest(record: Episode) -> str:
        return next((counts[key].most_common(1)[0][0] for key in keys(record) if key in counts), "")

    return [commonest(record) if record.guided else None for record in records]
