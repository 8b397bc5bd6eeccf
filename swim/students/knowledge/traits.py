"""A few numbers that sum up which answers a student has given, from a low-rank model of who gives which."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from swim.students.knowledge.log import Log, joined, look_up
from swim.students.knowledge.logit import FEWEST_USES
from swim.students.knowledge.past import Past


@dataclass(frozen=True)
class Traits:
    """A row of `loadings` for each of the sorted `answers`, which are hashes of a problem and an answer to it."""

    answers: np.ndarray
    loadings: np.ndarray

    @classmethod
    def fit(cls, log: Log, rank: int) -> Self:
        """The leading singular vectors of students by answers, each problem's loadings centred on its usual answer."""
        answers, first, column, uses = np.unique(
            _answers(log), return_index=True, return_inverse=True, return_counts=True
        )
        kept = uses >= FEWEST_USES
        students, row = np.unique(log.student, return_inverse=True)
        if (rank := min(rank, len(students) - 1, int(kept.sum()) - 1)) < 1:
            return cls(answers[:0], np.zeros((0, 0)))
        given = sparse.csr_array((uses[column] ** -0.5, (row, column)))[:, kept]
        loadings = np.zeros((len(answers), rank))
        loadings[kept] = svds(given, rank, rng=0)[2].T * uses[kept, None] ** -0.5
        _, problem = np.unique(log.problem[first], return_inverse=True)
        shares = sparse.csr_array((uses / np.bincount(problem, uses)[problem], (problem, np.arange(len(answers)))))
        loadings -= (shares @ loadings)[problem]
        return cls(answers[kept], loadings[kept] / (np.sqrt(uses @ loadings**2 / len(log)) + 1e-9))

    def before(self, log: Log, rows: np.ndarray) -> np.ndarray:
        """Each trait in each of `rows`, from the student's earlier answers alone. They start at 0."""
        loadings = look_up(self.answers, self.loadings, _answers(log)).T
        totals = Past(log, rows).sum(np.vstack([np.ones(len(log)), loadings]) * log.answered)
        return totals[1:] / (totals[0] + 3)


def _answers(log: Log) -> np.ndarray:
    return joined(log.problem, log.answer)
