import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from swim import Example, Rubric, Scale, Task
from swim.core.agreement import QWK, agreement


def rated(task, **traits):
    rows = [dict(zip(traits, scores, strict=True)) for scores in zip(*traits.values(), strict=True)]
    return [
        Example(str(i), task, "test", "", {t: s for t, s in row.items() if s is not None}) for i, row in enumerate(rows)
    ]


def sklearn_kappa(first, second, levels):
    return cohen_kappa_score(first, second, labels=range(levels), weights="quadratic")


@given(st.sampled_from([Scale(0, 5), Scale(2, 12), Scale(1, 5, 0.5)]), st.data())
def test_kappa_equals_scikit_learns_over_the_full_range_however_it_is_batched(scale, data):
    level = st.integers(0, len(scale.values) - 1)
    truth, guesses = zip(*data.draw(st.lists(st.tuples(level, level), min_size=2, max_size=30)), strict=True)
    assume(len({*truth, *guesses}) > 1)
    examples, predicted = rated("a", x=[scale.values[i] for i in truth]), [{"x": scale.values[i]} for i in guesses]
    metric = QWK(Rubric({"a": Task("", {"x": scale})}))
    metric.update(predicted[:1], examples[:1])
    metric.update(predicted[1:], examples[1:])
    assert metric.compute()["qwk"] == pytest.approx(sklearn_kappa(truth, guesses, len(scale.values)))


def test_traits_and_tasks_are_averaged_apart_and_undefined_cells_are_counted():
    scale = Scale(0, 5)
    rubric = Rubric({"a": Task("", {"x": scale, "y": scale, "z": scale}), "b": Task("", {"x": scale})})
    examples = rated("a", x=[0, 1, 5], y=[0, None, 5], z=[2, 2, 2]) + rated("b", x=[0, 5])
    predicted = [e.scores for e in rated("a", x=[1, 0, 5], y=[0, 3, 5], z=[2, 2, 2]) + rated("b", x=[5, 0])]
    ax = sklearn_kappa([0, 1, 5], [1, 0, 5], 6)
    metrics = agreement(rubric, predicted, examples)
    assert metrics["qwk"] == pytest.approx(((ax - 1) / 2 + 1) / 2)
    assert metrics["qwk_by_task"] == pytest.approx(((ax + 1) / 2 - 1) / 2)
    assert metrics["qwk_undefined"] == 1 and "qwk_trait/z" not in metrics


def test_a_score_off_the_scale_is_named():
    with pytest.raises(ValueError, match="0: 9 is not on the scale of x"):
        agreement(Rubric({"a": Task("", {"x": Scale(0, 5)})}), [{"x": 9}], rated("a", x=[1]))
