"""95% intervals from a seeded percentile bootstrap.

A resample is a row of weights that says how often each item was drawn, so a statistic is computed for hundreds of
resamples by one matrix product.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000
PERCENTILES = (2.5, 97.5)
WEIGHTS_AT_ONCE = 2_000_000

Statistic = Callable[[np.ndarray], np.ndarray]
"""From weights of shape (resamples, items) to one value a resample, which is NaN where it is undefined."""


@dataclass(frozen=True)
class Estimate:
    """A figure from `n` items. It has no interval if they are too few to give one."""

    value: float
    low: float | None
    high: float | None
    n: int

    def metrics(self, name: str) -> dict[str, float]:
        """As entries of metrics.json: `gain/x` has `gain_low/x` and `gain_high/x` beside it."""
        measure, slash, rest = name.partition("/")
        ends = {"": self.value, "_low": self.low, "_high": self.high}
        return {f"{measure}{end}{slash}{rest}": value for end, value in ends.items() if value is not None}


def resampled(statistic: Statistic, count: int, groups: Sequence[Hashable] | None = None, seed: int = 0) -> np.ndarray:
    """The statistic of the items as they are, and then of each resample. Items of one group are drawn together."""
    numbers: dict[Hashable, int] = {}
    group_of = np.array([numbers.setdefault(g, len(numbers)) for g in (range(count) if groups is None else groups)])
    units, rng = len(numbers), np.random.default_rng(seed)
    resamples = RESAMPLES if units > 1 else 0
    at_once = max(1, WEIGHTS_AT_ONCE // count)
    with np.errstate(divide="ignore", invalid="ignore"):
        results = [statistic(np.ones((1, count)))]
        for done in range(0, resamples, at_once):
            rows = min(at_once, resamples - done)
            drawn = rng.integers(units, size=(rows, units)) + units * np.arange(rows)[:, None]
            weights = np.bincount(drawn.ravel(), minlength=rows * units).reshape(rows, units)
            results.append(statistic(weights[:, group_of].astype(float)))
    return np.concatenate(results)


def estimate(values: np.ndarray, count: int) -> Estimate | None:
    """Summarise what `resampled` gave. None if the figure itself is undefined."""
    if not np.isfinite(values[0]):
        return None
    defined = values[1:][np.isfinite(values[1:])]
    low, high = np.percentile(defined, PERCENTILES).tolist() if len(defined) > RESAMPLES / 2 else (None, None)
    return Estimate(float(values[0]), low, high, count)


def bootstrap(
    statistic: Statistic, count: int, groups: Sequence[Hashable] | None = None, seed: int = 0
) -> Estimate | None:
    return estimate(resampled(statistic, count, groups, seed), count) if count else None


def mean(values: ArrayLike, groups: Sequence[Hashable] | None = None, seed: int = 0) -> Estimate | None:
    """Give `groups`, one label a value, if values are not independent: several answers of one student, say."""
    array = np.asarray(values, float)
    return bootstrap(lambda weights: weights @ array / weights.sum(1), len(array), groups, seed)


def paired_difference(
    after: ArrayLike, before: ArrayLike, groups: Sequence[Hashable] | None = None, seed: int = 0
) -> Estimate | None:
    """The mean of `after` minus that of `before`, which are measured on the same items."""
    return mean(np.asarray(after, float) - np.asarray(before, float), groups, seed)


def weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of whole-number weights, the median of the values repeated that often."""
    order = np.argsort(values)
    running = weights[:, order].cumsum(1)
    half = running[:, -1:] / 2
    return (values[order][(running >= half).argmax(1)] + values[order][(running > half).argmax(1)]) / 2
