"""From histories and candidate answers to the features of each candidate."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from swim.students.knowledge.log import Choice, Log, hashed, hashes, joined
from swim.students.knowledge.logit import Decisions
from swim.students.knowledge.past import Past, earlier_count
from swim.students.knowledge.terms import TERMS, Term
from swim.students.knowledge.traits import Traits

Features = tuple[sparse.csr_array, np.ndarray]
"""A matrix, and the hashed name of each column."""


@dataclass(frozen=True)
class Design:
    """All that decides a candidate's features, apart from the history."""

    terms: str
    longest_gap: float
    traits: Traits

    def decisions(self, log: Log, rows: np.ndarray, choices: Sequence[Sequence[Choice]] | None) -> Decisions:
        """One for each of `rows`, among its `choices`, or else between wrong and right."""
        topics = {"overall": None, "skill": log.skill, "problem": log.problem}
        pasts = {name: Past(log, rows, topic, self.longest_gap) for name, topic in topics.items()}
        knowing, names = _features(TERMS[self.terms](log, pasts, rows))
        if choices is None:
            # The wrong candidate has no features: an empty row goes before each right one.
            parts = knowing.data, knowing.indices, knowing.indptr.repeat(2)[:-1]
            features = sparse.csr_array(parts, shape=(2 * len(rows), len(names)))
            return Decisions(features, names, np.full(len(rows), 2), (log.outcome[rows, None] == [0, 1]).ravel())
        sizes = np.array([len(some) for some in choices])
        flat = [choice for some in choices for choice in some]
        owner = np.arange(len(rows)).repeat(sizes)
        answers = hashes([choice.answer for choice in flat])
        right = sparse.diags_array([float(choice.right) for choice in flat]) @ knowing[owner]
        groups = (right, names), _features(self._of_answers(log, rows[owner], answers)), _own_features(flat)
        features = sparse.hstack([matrix for matrix, _ in groups], format="csr")
        return Decisions(features, np.concatenate([n for _, n in groups]), sizes, answers == log.answer[rows[owner]])

    def _of_answers(self, log: Log, rows: np.ndarray, answers: np.ndarray) -> Iterator[Term]:
        """How popular each answer is, with everyone and with students like this one, and whether it is a habit."""
        to_problem = joined(log.problem[rows], answers)
        yield Term("answer", np.ones(len(rows)), to_problem)
        if self.terms == "published":
            return
        yield Term("answer to any problem", np.ones(len(rows)), answers)
        yield Term("given before", np.log1p(earlier_count(log, joined(log.problem, log.answer), rows, to_problem)))
        yield Term("given before to any problem", np.log1p(earlier_count(log, log.answer, rows, answers)))
        for number, trait in enumerate(self.traits.before(log, rows)):
            yield Term(f"trait {number}", trait, to_problem)


def _features(terms: Iterable[Term]) -> Features:
    values, columns, names = [], [], np.zeros(0, np.uint64)
    for term in terms:
        if term.per is None:
            codes, own = np.zeros(len(term.values), int), hashed(term.name)
        else:
            codes, own = pd.factorize(joined(term.per, hashed(term.name)))
        values.append(term.values)
        columns.append(codes + len(names))
        names = np.append(names, own)
    data = np.column_stack(values)
    starts = np.arange(0, data.size + 1, len(values), dtype=np.int32)
    matrix = sparse.csr_array((data.ravel(), np.column_stack(columns).astype(np.int32).ravel(), starts))
    matrix.eliminate_zeros()
    return matrix.copy(), names  # the copy frees what the zeros took


def _own_features(choices: Sequence[Choice]) -> Features:
    columns, names = pd.factorize(hashes([f"subject: {name}" for choice in choices for name in choice.features]))
    values = np.array([value for choice in choices for value in choice.features.values()], float)
    starts = np.cumsum([0, *(len(choice.features) for choice in choices)])
    return sparse.csr_array((values, columns, starts), shape=(len(choices), len(names))), names
