from random import Random

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from swim import Example, Rubric, Scale, Task
from swim.eval.agreement import agreement


def rated(task, **traits):
    rows = [dict(zip(traits, scores, strict=True)) for scores in zip(*traits.values(), strict=True)]
    return [
        Example(str(i), task, "test", "", {t: s for t, s in row.items() if s is not None}) for i, row in enumerate(rows)
    ]


def sklearn_kappa(first, second, levels):
    return cohen_kappa_score(first, second, labels=range(levels), weights="quadratic")


@given(st.sampled_from([Scale(0, 5), Scale(2, 12), Scale(1, 5, 0.5), Scale(-2, 2, 1 / 3), Scale(0, 100, 5)]), st.data())
def test_kappa_equals_scikit_learns_over_the_full_range(scale, data):
    level = st.integers(0, len(scale.values) - 1)
    truth, guesses = zip(*data.draw(st.lists(st.tuples(level, level), min_size=2, max_size=30)), strict=True)
    assume(len({*truth, *guesses}) > 1)
    examples, predicted = rated("a", x=[scale.values[i] for i in truth]), [{"x": scale.values[i]} for i in guesses]
    metrics = agreement(Rubric({"a": Task("", {"x": scale})}), predicted, examples)
    assert metrics["qwk"] == pytest.approx(sklearn_kappa(truth, guesses, len(scale.values)))


def test_traits_and_tasks_are_averaged_apart_and_undefined_cells_are_counted():
    scale = Scale(0, 5)
    rubric = Rubric({"a": Task("", {"x": scale, "y": scale, "z": scale}), "b": Task("", {"x": scale})})
    examples = rated("a", x=[0, 1, 5] * 5, y=[0, None, 5] * 5, z=[2] * 15) + rated("b", x=[0, 5] * 5)
    predicted = [e.scores for e in rated("a", x=[1, 0, 5] * 5, y=[0, 3, 5] * 5, z=[2] * 15) + rated("b", x=[5, 0] * 5)]
    ax = sklearn_kappa([0, 1, 5], [1, 0, 5], 6)
    metrics = agreement(rubric, predicted, examples)
    assert metrics["qwk"] == pytest.approx(((ax - 1) / 2 + 1) / 2)
    assert metrics["qwk_by_task"] == pytest.approx(((ax + 1) / 2 - 1) / 2)
    assert metrics["qwk_undefined"] == 1 and "qwk_trait/z" not in metrics


def test_a_score_off_the_scale_is_named():
    with pytest.raises(ValueError, match="0: 9 is not on the scale of x"):
        agreement(Rubric({"a": Task("", {"x": Scale(0, 5)})}), [{"x": 9}], rated("a", x=[1]))


def noisy(count):
    rng = Random(count)
    truth = [rng.randrange(6) for _ in range(count)]
    return truth, [min(5, max(0, level + rng.choice([-1, 0, 1]))) for level in truth]


def agreement_over(tasks, truth, guesses, samples=1, **scales):
    rubric = Rubric({task: Task("", {"x": scales.get(task, Scale(0, 5))}) for task in tasks})
    examples = [Example(str(n), task, "test", "", {"x": truth[n]}) for n, task in enumerate(tasks)]
    return agreement(rubric, [{"x": guess} for guess in guesses] * samples, examples * samples)


@pytest.mark.parametrize(("size", "samples"), [(1, 1), (3, 1), (1, 16)])
def test_small_tasks_are_pooled_however_many_samples_each_essay_has(size, samples):
    truth, guesses = noisy(60)
    metrics = agreement_over([str(n // size) for n in range(60)], truth, guesses, samples)
    assert metrics["qwk"] == metrics["qwk_by_task"] == pytest.approx(sklearn_kappa(truth, guesses, 6))


def test_a_large_task_stands_alone_unless_the_pool_needs_it():
    truth, guesses = noisy(60)
    halves = [sklearn_kappa(truth[part], guesses[part], 6) for part in (slice(30), slice(30, 60))]
    metrics = agreement_over(["large"] * 30 + list(map(str, range(30))), truth, guesses)
    assert (metrics["qwk_task/large"], metrics["qwk"]) == pytest.approx((halves[0], sum(halves) / 2))
    tasks = ["large"] * 59 + ["stray"]
    assert agreement_over(tasks, truth, guesses)["qwk"] == pytest.approx(sklearn_kappa(truth, guesses, 6))
    alone = agreement_over(tasks, truth, guesses, stray=Scale(0, 9))
    assert alone["qwk"] == pytest.approx(sklearn_kappa(truth[:59], guesses[:59], 6))
