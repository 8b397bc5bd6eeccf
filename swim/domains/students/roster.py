"""Who gets a simulator, who is pooled, and under what name."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from swim.core.cells import fold
from swim.core.errors import UserError, name_some
from swim.core.hashing import derive_seed, digest

SECRET_VARIABLE = "SWIM_PSEUDONYM_SECRET"


def pseudonym(name: str) -> str:
    """Stays the same as students are added. Unless the secret is set, whoever guesses a name can confirm it."""
    return f"s{digest(os.environ.get(SECRET_VARIABLE, ''), fold(name))[:10]}"


@dataclass(frozen=True)
class Roster:
    """`students` get an adapter each and are evaluated. Stage 1 trains on `pool`. Both hold pseudonyms."""

    students: list[str]
    pool: frozenset[str]

    @classmethod
    def choose(
        cls,
        counts: Mapping[str, tuple[int, ...]],
        wanted: int | list[str],
        outside: int,
        pool_size: int | None,
        seed: int,
    ) -> "Roster":
        """Of the students with `counts`, those named, or so many with the highest."""
        ranked = sorted(counts, key=lambda student: (counts[student], derive_seed(seed, student)), reverse=True)
        if isinstance(wanted, int):
            students = ranked[:wanted]
        else:
            found = {name: name if name in counts else pseudonym(name) for name in wanted}
            if unknown := [name for name, student in found.items() if student not in counts]:
                raise UserError(
                    f"--data.students names {name_some(unknown)}, with no usable records in the data. "
                    "`swim inspect` without that option lists students."
                )
            students = list(dict.fromkeys(found.values()))
        drawn = sorted(students, key=lambda student: derive_seed(seed, "outside", student))
        outsiders = set(drawn[: min(outside, len(ranked) - 1)])
        candidates = [student for student in dict.fromkeys(students + ranked) if student not in outsiders]
        return cls(sorted(students), frozenset(candidates[:pool_size]))
