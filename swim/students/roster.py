"""Who gets a simulator, and who is pooled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from swim.core.errors import UserError, name_some
from swim.core.hashing import derive_seed, digest
from swim.core.spelling import person_key
from swim.students.pseudonyms import pseudonym, require_own_secret

FEWEST_RECORDS = 3
"""One for each split. Students with fewer are drawn last."""


@dataclass(frozen=True)
class Naming:
    """What stands in for a student's name. Only the pseudonym depends on the secret, and it seeds nothing."""

    keyed: bool

    def pseudonym(self, name: str) -> str:
        return pseudonym(name, self.keyed)

    def person(self, name: str) -> str:
        """The same for all spellings and on every machine. A class list reverses it, so a keyed run never holds it."""
        return digest(person_key(name)) if self.keyed else self.pseudonym(name)

    def labels(self, work: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
        """By person, a label for ids, seeds and orders: the first digest of their work. The others break ties.

        Were it made from the name, the order of a run's rows would match its pseudonyms to a class list.
        """
        if not self.keyed:
            return {person: person for person in work}
        labels, alike = {}, Counter[str]()
        for person in sorted(work, key=lambda person: (work[person], person)):
            alike[stem := work[person][0][:10]] += 1
            labels[person] = stem if alike[stem] == 1 else f"{stem}.{alike[stem]}"
        return labels


@dataclass(frozen=True)
class Roster:
    """`students` get an adapter each and are evaluated. The pooled one trains on `pool`. All are pseudonyms."""

    students: list[str]
    pool: frozenset[str]

    def before(self, student: str) -> str | None:
        """The one whose history and adapter stand in for this student's in a control."""
        return self.students[self.students.index(student) - 1] if len(self.students) > 1 else None

    @classmethod
    def choose(
        cls,
        ranked: Sequence[str],
        labels: Mapping[str, str],
        wanted: int | list[str],
        outside: int,
        pool_size: int | None,
        seed: int,
    ) -> "Roster":
        """Of the `ranked` students, those who are `wanted`, or the first so many."""
        students = list(ranked[:wanted]) if isinstance(wanted, int) else wanted
        drawn = sorted(students, key=lambda student: derive_seed(seed, "outside", labels[student]))
        outsiders = set(drawn[: min(outside, len(ranked) - 1)])
        candidates = [student for student in dict.fromkeys([*students, *ranked]) if student not in outsiders]
        return cls(sorted(students, key=labels.__getitem__), frozenset(candidates[:pool_size]))


def named_students(wanted: int | list[str], known: Sequence[str], naming: Naming) -> int | list[str]:
    """`--data.students` with each name or pseudonym as one of the `known` pseudonyms."""
    if isinstance(wanted, int):
        return wanted
    require_own_secret(wanted, "--data.students", "give the students' names")
    found = {name: name if name in known else naming.pseudonym(name) for name in wanted}
    if unknown := [name for name, student in found.items() if student not in known]:
        raise UserError(
            f"--data.students names {name_some(unknown)}, with no usable records in the data. "
            "`swim inspect` without that option lists students."
        )
    return list(dict.fromkeys(found.values()))
