"""95% intervals that hold for few items: Student's t for means, and a seeded bootstrap for other statistics.

A resample is a row of weights that says how often each item was drawn, so a statistic is computed for hundreds of
resamples by one matrix product.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

RESAMPLES = 1000
UPPER = 0.975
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

    def within(self, least: float, most: float) -> Self:
        """Without the part of the interval where the figure cannot lie."""
        if self.low is None or self.high is None:
            return self
        return replace(self, low=max(self.low, least), high=min(self.high, most))

    def metrics(self, name: str) -> dict[str, float]:
        """As entries of metrics.json: `gain/x` has `gain_low/x` and `gain_high/x` beside it."""
        measure, slash, rest = name.partition("/")
        ends = {"": self.value, "_low": self.low, "_high": self.high}
        return {f"{measure}{end}{slash}{rest}": value for end, value in ends.items() if value is not None}


def mean(values: ArrayLike, groups: Sequence[Hashable] | None = None) -> Estimate | None:
    """Give `groups`, one label a value, if values are not independent: several answers of one student, say.

    The standard error is the jackknife's over groups. Without groups, that is the usual one.
    """
    array = np.asarray(values, float)
    if not array.size or not np.isfinite(value := float(array.mean())):
        return None
    numbers: dict[Hashable, int] = {}
    group_of = np.arange(array.size) if groups is None else [numbers.setdefault(g, len(numbers)) for g in groups]
    sizes, sums = np.bincount(group_of), np.bincount(group_of, array - value)
    if not (freedom := len(sizes) - 1):
        return Estimate(value, None, None, array.size)
    shifts_without_each = sums / (array.size - sizes)
    margin = float(stdtrit(freedom, UPPER) * np.sqrt(freedom * shifts_without_each.var()))
    return Estimate(value, value - margin, value + margin, array.size)


def paired_difference(after: ArrayLike, before: ArrayLike, groups: Sequence[Hashable] | None = None) -> Estimate | None:
    """The mean of `after` minus that of `before`, which are measured on the same items."""
    return mean(np.asarray(after, float) - np.asarray(before, float), groups)


def resampled(statistic: Statistic, count: int) -> np.ndarray:
    """The statistic of the items as they are, and then of each resample."""
    rng, resamples = np.random.default_rng(0), RESAMPLES if count > 1 else 0
    at_once = max(1, WEIGHTS_AT_ONCE // count)
    with np.errstate(divide="ignore", invalid="ignore"):
        results = [statistic(np.ones((1, count)))]
        for done in range(0, resamples, at_once):
            rows = min(at_once, resamples - done)
            drawn = rng.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
            weights = np.bincount(drawn.ravel(), minlength=rows * count).reshape(rows, count)
            results.append(statistic(weights.astype(float)))
    return np.concatenate(results)


def estimate(values: np.ndarray, count: int) -> Estimate | None:
    """Summarise what `resampled` gave. None if the figure itself is undefined.

    Percentiles of resamples lie too close together when items are few. They are moved apart by the factor that turns
    a mean's percentile interval into Student's.
    """
    if not np.isfinite(value := float(values[0])):
        return None
    defined = values[1:][np.isfinite(values[1:])]
    if len(defined) <= RESAMPLES / 2:
        return Estimate(value, None, None, count)
    widening = np.sqrt(count / (count - 1)) * stdtrit(count - 1, UPPER) / ndtri(UPPER)
    low, high = (value + widening * (np.quantile(defined, [1 - UPPER, UPPER]) - value)).tolist()
    return Estimate(value, low, high, count)


def bootstrap(statistic: Statistic, count: int) -> Estimate | None:
    return estimate(resampled(statistic, count), count) if count else None


def weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of whole-number weights, the median of the values repeated that often."""
    order = np.argsort(values)
    running = weights[:, order].cumsum(1)
    half = running[:, -1:] / 2
    return (values[order][(running >= half).argmax(1)] + values[order][(running > half).argmax(1)]) / 2
