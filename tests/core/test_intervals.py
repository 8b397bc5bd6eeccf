import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swim.core.intervals import Estimate, bootstrap, mean, paired_difference, weighted_median


def test_the_interval_of_a_mean_is_scipys_and_is_the_same_each_time():
    values = np.random.default_rng(1).exponential(size=3000)  # enough to be resampled in several parts
    expected = stats.bootstrap([values], np.mean, method="percentile", n_resamples=2000, rng=0).confidence_interval
    found = mean(values)
    assert (found.value, found.n) == (pytest.approx(values.mean()), 3000)
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.005)
    assert found == mean(values) != mean(values, seed=1)


def test_pairing_finds_a_small_gain_among_large_differences_between_items():
    rng = np.random.default_rng(0)
    before = rng.normal(0, 10, 200)
    after = before + rng.normal(0.1, 0.1, 200)
    gain, expected = paired_difference(after, before), stats.ttest_rel(after, before).confidence_interval()
    assert (gain.low, gain.high) == pytest.approx(tuple(expected), abs=0.003)


def test_copies_within_a_group_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=40)
    alone, copied = mean(values), mean(values.repeat(9), groups=[f"student {i // 9}" for i in range(360)])
    assert (copied.low, copied.high) == pytest.approx((alone.low, alone.high))


def test_too_few_items_give_no_interval_and_an_undefined_figure_gives_nothing():
    assert mean([]) is None
    assert mean([3]) == Estimate(3, None, None, 1)
    assert mean([1, 3], groups="aa") == Estimate(2, None, None, 2)
    assert bootstrap(lambda weights: weights.sum(1) / 0, 5) is None


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), min_size=1).filter(lambda rows: rows[0][1]))
def test_a_weighted_median_is_that_of_the_repeated_values(rows):
    values, weights = np.array(rows).T
    assert weighted_median(values, weights[None])[0] == np.median(values.repeat(weights))
