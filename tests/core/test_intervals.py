import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swim.eval.intervals import Estimate, bootstrap, mean, paired_difference, weighted_median


def coverage(draw, truth, trials):
    rng = np.random.default_rng(0)
    return np.mean([(found := draw(rng)).low <= truth <= found.high for _ in range(trials)])


@pytest.mark.parametrize("count", [2, 5, 12, 3000])
def test_the_interval_of_a_mean_is_scipys(count):
    values = np.random.default_rng(1).exponential(size=count)
    found = mean(values)
    assert (found.value, found.n) == (pytest.approx(values.mean()), count)
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_with_many_items_the_bootstrap_is_scipys():
    values = np.random.default_rng(1).exponential(size=3000)  # enough to be resampled in several parts
    expected = stats.bootstrap([values], np.median, method="percentile", n_resamples=2000, rng=0).confidence_interval
    found = bootstrap(lambda weights: weighted_median(values, weights), len(values))
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.005)


@pytest.mark.parametrize("students", [5, 12])
def test_intervals_over_few_students_cover_the_truth_95_times_in_100(students):
    def accuracies(rng):
        return mean(rng.binomial(8, rng.beta(6, 4, students)) / 8)

    def unequal_groups(rng):
        groups = np.arange(students).repeat(rng.integers(1, 20, students))
        return mean(rng.normal(size=students)[groups] + rng.normal(size=len(groups)), groups.tolist())

    def ratio(rng):
        above, below = rng.normal(10, 2, (2, students))
        return bootstrap(lambda weights: (weights @ above) / (weights @ below), students)

    def median(rng):
        values = rng.normal(size=students)
        return bootstrap(lambda weights: weighted_median(values, weights), students)

    for draw, truth in ((accuracies, 0.6), (unequal_groups, 0), (ratio, 1), (median, 0)):
        assert coverage(draw, truth, 1000) == pytest.approx(0.95, abs=0.025), draw.__name__


def test_pairing_finds_a_small_gain_among_large_differences_between_items():
    rng = np.random.default_rng(0)
    before = rng.normal(0, 10, 200)
    after = before + rng.normal(0.1, 0.1, 200)
    gain, expected = paired_difference(after, before), stats.ttest_rel(after, before).confidence_interval()
    assert (gain.low, gain.high) == pytest.approx(tuple(expected))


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
