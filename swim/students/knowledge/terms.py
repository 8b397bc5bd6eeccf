"""What a student's history says about the odds of a right answer."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from swim.students.knowledge.log import Log
from swim.students.knowledge.past import Past

LIFETIMES = {"a minute": 60, "ten minutes": 600, "a day": 86_400, "two weeks": 14 * 86_400}

Pasts = Mapping[str, Past]
"""Those of the rows in question: `overall`, by `skill` and by `problem`."""


class Term(NamedTuple):
    """A feature's value in each row. With `per`, it has a weight of its own for each of those hashes."""

    name: str
    values: np.ndarray
    per: np.ndarray | None = None


def published(log: Log, pasts: Pasts, rows: np.ndarray) -> Iterator[Term]:
    """Best-LR (Gervet et al., 2020), with the recency term of Pavlik, Eglington and Harrell-Williams (2021).

    Counts and recency are by problem as well as by skill, since papers take either for what is practised.
    """
    marks, ones = _outcomes(log)[:2], np.ones(len(rows))
    yield Term("right", ones)
    yield from _each("overall", np.log1p(pasts["overall"].sum(marks)))
    for name, topic in {"skill": log.skill[rows], "problem": log.problem[rows]}.items():
        past = pasts[name]
        yield Term(name, ones, topic)
        for term in _each(name, np.log1p(past.sum(marks))):
            yield term
            yield term._replace(per=log.skill[rows])
        for power in (0.25, 0.5):  # the papers fit the power; a sum of two spans the usual range
            yield Term(f"{name} recency {power}", past.seen * (1 + past.gap) ** -power)


def full(log: Log, pasts: Pasts, rows: np.ndarray) -> Iterator[Term]:
    """The published terms, the student's ability, study trials, and counts that fade."""
    yield from published(log, pasts, rows)
    marks, shown = np.split(_outcomes(log), [2])
    overall = pasts["overall"]
    right, wrong = overall.sum(marks)
    ability = np.log((right + 1) / (wrong + 1))
    experience = (right + wrong) / (right + wrong + 20)
    yield Term("experience", experience)
    yield Term("ability by experience", ability * experience)
    yield Term("ability, size", abs(ability))
    yield Term("ability, squared", ability * abs(ability))
    yield from _each("overall, recently", np.log1p(overall.sum(marks, keep=0.97)))
    yield from _each("overall, lately", overall.sum(marks, keep=0.8) / 5)
    yield from _each("overall, this sitting", np.log1p(overall.sum(marks, lifetime=3600)))
    for name in ("skill", "problem"):
        past = pasts[name]
        new = 1.0 - past.seen
        yield Term(f"new {name}", new)
        yield Term(f"new {name}", new, log.problem[rows])
        yield Term(f"ability, new {name}", ability * new)
        yield from _each(f"{name}, lately", past.sum(marks, keep=0.4))
        for span, lifetime in LIFETIMES.items():
            yield from _each(f"{name}, in {span}", np.log1p(past.sum(marks, lifetime=lifetime)))
        yield Term(f"{name} shown", np.log1p(past.sum(shown)[0]))
        yield Term(f"{name} shown, in a minute", past.sum(shown, lifetime=60)[0])


TERMS = {"published": published, "full": full}


def _outcomes(log: Log) -> np.ndarray:
    return np.array([log.outcome == 1, log.outcome == 0, ~log.answered], float)


def _each(name: str, counts: np.ndarray) -> Iterator[Term]:
    return (Term(f"{name}: {kind}", row) for kind, row in zip(("right", "wrong"), counts, strict=True))
