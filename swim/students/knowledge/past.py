"""Sums over each row's earlier rows, for all rows at once."""

import numpy as np
from scipy.linalg.lapack import dtbtrs

from swim.students.knowledge.log import Log, joined


class Past:
    """For each of `rows`, the same student's earlier rows that have the same `topic`, such as a skill.

    A pause counts as at most `longest_gap` seconds.
    """

    def __init__(
        self, log: Log, rows: np.ndarray, topic: np.ndarray | None = None, longest_gap: float = np.inf
    ) -> None:
        group = log.student if topic is None else joined(topic, log.student.astype(np.uint64))
        self._order = np.argsort(group, kind="stable")
        self._places = np.argsort(self._order)[rows]
        group, time = group[self._order], log.time[self._order]
        self._continues = np.append(False, group[1:] == group[:-1])
        self._gaps = np.clip(np.diff(time, prepend=0), 0, longest_gap) * self._continues
        self.seen = self._continues[self._places]
        self.gap = self._gaps[self._places]

    def sum(self, values: np.ndarray, keep: float = 1.0, lifetime: float = np.inf) -> np.ndarray:
        """Of each row of `values`, whose columns are the log's rows.

        A value is multiplied by `keep` at each later attempt, and fades by a factor of e in `lifetime` seconds.
        """
        carried = self._continues * np.exp(-self._gaps / lifetime)
        # total[i] = carried[i] * (keep * total[i - 1] + value[i - 1]) is a bidiagonal system, solved in one pass.
        band = np.stack([np.ones(len(carried)), np.roll(-keep * carried, -1)])
        totals, _ = dtbtrs(band, (values[:, np.roll(self._order, 1)] * carried).T, uplo="L", diag="U")
        return totals[self._places].T


def earlier_count(log: Log, given: np.ndarray, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """How often, before each of `rows`, its student's `given` hash was the `wanted` one."""
    student = log.student.astype(np.uint64)
    _, codes = np.unique(np.append(joined(given, student), joined(wanted, student[rows])), return_inverse=True)
    starts = codes * len(log)
    events = np.sort((starts[: len(log)] + np.arange(len(log)))[log.answered])
    return np.searchsorted(events, starts[len(log) :] + rows) - np.searchsorted(events, starts[len(log) :])
