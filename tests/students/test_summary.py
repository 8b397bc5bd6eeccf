import pytest

from swim.students.results import OWN
from swim.students.summary import summarise


def rows(scores):
    plain = {"method": OWN, "mode": None, "wrong": False, "nll": None, "outside_pool": False}
    return [plain | {"id": n, "student": n, "score": s, "baselines": {"common": 1 - s}} for n, s in enumerate(scores)]


def test_an_interval_stays_where_its_figure_can_lie():
    metrics = summarise(rows([0, 1, 1]))
    assert [metrics[f"fidelity{end}"] for end in ("_low", "", "_high")] == pytest.approx([0, 2 / 3, 1])
    assert [metrics[f"fidelity_over_common{end}"] for end in ("_low", "", "_high")] == pytest.approx([-1, 1 / 3, 1])


def test_a_fidelity_on_another_scale_is_left_alone():
    metrics = summarise(rows([2, 3, 4]))
    assert (metrics["fidelity"], metrics["fidelity_high"]) == pytest.approx((3, 3 + 4.3027 / 3**0.5), abs=1e-3)
