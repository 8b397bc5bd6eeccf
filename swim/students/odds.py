"""How good the odds that a method gives are, apart from their log-loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from swim.eval import intervals

BINS = 10


def odds_metrics(rows: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Calibration and AUC of the simulator and of its baselines, from its own rows that have odds."""
    metrics: dict[str, float] = {}
    if not rows:
        return metrics
    methods = {f"_{name}": [row | row["baseline_odds"][name] for row in rows] for name in rows[0]["baseline_odds"]}
    for suffix, some in ({"": rows} | methods).items():
        metrics[f"calibration{suffix}"] = calibration(
            *(np.array([r[c] for r in some]) for c in ("confidence", "foreseen"))
        )
        keyed = [row for row in some if row["chance_right"] is not None]
        if estimate := auc(*(np.array([row[c] for row in keyed]) for c in ("student", "chance_right", "wrong"))):
            metrics |= estimate.metrics(f"auc{suffix}")
    return metrics


def calibration(confidence: np.ndarray, happened: np.ndarray) -> float:
    """The mean gap between confidence and frequency, within tenths of confidence."""
    tenths = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(abs(np.bincount(tenths, confidence - happened)).sum() / len(tenths))


def auc(student: np.ndarray, chance: np.ndarray, wrong: np.ndarray) -> intervals.Estimate | None:
    """How often a right answer had a higher `chance` than a wrong one. The interval resamples students."""
    if not len(student):
        return None
    students, student = np.unique(student, return_inverse=True)
    _, rank = np.unique(chance, return_inverse=True)
    wrong_by_rank, right_by_rank = (sparse.csr_array((marks, (student, rank))) for marks in (1.0 * wrong, 1.0 - wrong))

    def statistic(weights: np.ndarray) -> np.ndarray:
        wrongs, rights = weights @ wrong_by_rank, weights @ right_by_rank
        return (rights * (wrongs.cumsum(1) - wrongs / 2)).sum(1) / (rights.sum(1) * wrongs.sum(1))

    estimate = intervals.bootstrap(statistic, len(students))
    return estimate.within(0, 1) if estimate else None
