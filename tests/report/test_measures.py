"""Each measure of the essay study against a value worked out by hand or by another library."""

from dataclasses import replace
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from swim import Example, OfflineChecker, Rubric, Scale, Task
from swim.domains.essays.report.copying import measure_copying
from swim.domains.essays.report.essay_sets import EssaySet, run_set
from swim.domains.essays.report.folds import Fold
from swim.domains.essays.report.judges import Judge
from swim.domains.essays.report.realism import measure_realism
from swim.domains.essays.report.score_agreement import qwk_at_fixed_length, qwk_figures, qwk_gain
from swim.domains.essays.report.sweep import measure_sweep, sweep_targets
from swim.eval.report.runs import StoredRun

SCALE = Scale(0, 4)
ONE_TRAIT = Rubric({"t": Task("", {"overall": SCALE}, passage="one two three four five six seven eight")})
RUN = StoredRun("run", None, [])


def essays(levels, texts=None, split="test"):
    texts = [""] * len(levels) if texts is None else texts
    return [Example(f"{split}{i}", "t", split, texts[i], {"overall": level}) for i, level in enumerate(levels)]


def scores(levels):
    return [{"overall": level} for level in levels]


def sklearn_kappa(first, second):
    return cohen_kappa_score(first, second, labels=range(5), weights="quadratic")


def plain_kappa(first, second, axis=-1):
    gap = first.mean(axis) - second.mean(axis)
    return 1 - ((first - second) ** 2).mean(axis) / (first.var(axis) + second.var(axis) + gap**2)


def noisy(rng, levels, spread):
    return (levels + rng.normal(0, spread, len(levels))).round().clip(0, 4).astype(int)


def test_qwk_and_the_paired_gain_have_the_intervals_that_scipy_gives():
    rng = np.random.default_rng(0)
    asked = rng.integers(0, 5, 300)
    before = noisy(rng, asked, 1.5)
    after = np.where(rng.random(300) < 0.2, asked, before)

    def scipys(statistic, *data):
        return tuple(stats.bootstrap(data, statistic, paired=True, method="percentile", rng=0).confidence_interval)

    found = qwk_figures(ONE_TRAIT, scores(before), essays(asked))["qwk"]
    assert found.value == pytest.approx(sklearn_kappa(asked, before))
    assert (found.low, found.high) == pytest.approx(scipys(plain_kappa, asked, before), abs=0.01)
    gain = qwk_gain(ONE_TRAIT, scores(after), scores(before), essays(asked))
    assert gain.value == pytest.approx(sklearn_kappa(asked, after) - sklearn_kappa(asked, before))
    paired = scipys(lambda t, a, b, axis: plain_kappa(t, a, axis) - plain_kappa(t, b, axis), asked, after, before)
    assert (gain.low, gain.high) == pytest.approx(paired, abs=0.005)


def test_content_and_form_average_their_own_traits():
    rubric = Rubric({"t": Task("", dict.fromkeys(["content", "language", "conventions", "voice"], SCALE))})
    targets = [Example(str(i), "t", "test", "", dict.fromkeys(rubric.traits, i)) for i in range(5)]
    given = [{"content": i, "language": 2, "conventions": 4 - i, "voice": i} for i in range(5)]
    figures = qwk_figures(rubric, given, targets)
    assert [figures[name].value for name in ("qwk_content", "qwk_form", "qwk")] == pytest.approx([0.5, -1, 0.25])


def test_at_fixed_length_chance_is_every_swap_among_essays_of_like_length():
    asked, given = [0, 3, 1, 4, 0, 4, 2, 2, 1, 3], [1, 3, 1, 4, 0, 2, 2, 3, 0, 3]
    lengths = [1, 50, 2, 51, 3, 52, 4, 53, 5, 54]
    swapped = sum((asked[i] - given[j]) ** 2 for start in (0, 1) for i, j in permutations(range(start, 10, 2), 2)) / 4
    found = qwk_at_fixed_length(ONE_TRAIT, scores(given), essays(asked, ["word " * n for n in lengths]))
    assert found.value == pytest.approx(1 - (1 + 4 + 1 + 1) / swapped)


def test_controlling_length_alone_earns_a_good_qwk_and_nothing_at_fixed_length():
    rng = np.random.default_rng(0)
    asked = rng.integers(0, 5, 600)
    lengths = (50 + 40 * asked + rng.normal(0, 25, 600)).clip(1).astype(int)
    written = essays(asked, ["word " * n for n in lengths])
    by_length, by_quality = (scores(noisy(rng, signal, 0.5)) for signal in ((lengths - 50) / 40, asked))
    assert qwk_figures(ONE_TRAIT, by_length, written)["qwk"].low > 0.75
    hollow = qwk_at_fixed_length(ONE_TRAIT, by_length, written)
    assert hollow.low < 0 < hollow.high
    assert qwk_at_fixed_length(ONE_TRAIT, by_quality, written).low > 0.3
    assert qwk_at_fixed_length(ONE_TRAIT, by_quality[:9], written[:9]) is None


def test_cohorts_are_the_papers_and_use_all_traits_where_there_is_no_overall():
    thirds = Rubric({"t": Task("", {"overall": Scale(0, 3)})})
    assert EssaySet("", Fold(thirds, ""), essays([0, 1, 2, 3])).cohorts() == {
        "all": [0, 1, 2, 3],
        "low": [0],
        "high": [3],
    }
    rubric = Rubric({"t": Task("", {"a": SCALE, "b": SCALE})})
    mixed = [Example("", "t", "test", "", {"a": a, "b": b}) for a, b in [(0, 2), (0, 4), (2, 4)]]
    assert EssaySet("", Fold(rubric, ""), mixed).cohorts() == {"all": [0, 1, 2], "low": [0], "high": [2]}


def test_realism_is_the_mean_over_essays_and_is_divided_by_that_of_the_same_real_essays():
    train = essays([2, 2], ["The cat sat on a mat.", "The cat sat on a mat!"], "train")
    real = essays([0, 1, 0, 4, 0], ["The kaat satt down.", "The cat satt.", "A kaat.", "The cat sat.", "Zzqq qqzz."])
    texts = ["The kaat sat on a mat.", "the dog sat on", "", "The cat sat on a mat."]
    fold = Fold.of(ONE_TRAIT, train + real)
    generated = EssaySet("run", fold, [replace(e, text=text) for e, text in zip(real, texts, strict=False)], RUN)
    measure_realism([generated, EssaySet("real", fold, real)], OfflineChecker(), parser=None)
    found = {key: getattr(figure, "value", figure) for key, figure in generated.figures.items()}
    assert found["low", "essays"] == 3 and found["low", "words"] == 4 and found["low", "words_ratio"] == 4 / 3
    assert found["low", "spelling"] == pytest.approx((100 / 6 + 0) / 2)  # the empty essay has no rate
    assert found["low", "spelling_ratio"] == pytest.approx((100 / 6 + 0) / (100 * 2 / 4 + 100 / 3))
    assert found["low", "casing"] == pytest.approx((0 + 100 / 4) / 2)
    assert found["low", "rare_words"] == pytest.approx((1 / 6 + 1 / 4) / 2)
    assert found["low", "rare_words_ratio"] == pytest.approx((1 / 6 + 1 / 4) / (3 / 4 + 1 / 3))
    assert found["high", "spelling"] == 0 and found["high", "spelling_ratio"] is None
    assert found["low", "clauses"] is None


def test_copying_and_variety():
    quote, own = "one two three four five six seven eight", "a b c d e f g h i"
    fold = Fold.of(ONE_TRAIT, essays([2, 2], [f"{quote} and so on and so forth for ever more", own], "train"))
    written = EssaySet("run", fold, essays([0, 1, 1, 1], [f"{quote} nine", own, own.upper(), "a b x"]), RUN)
    measure_copying([written])
    found = {key[1]: getattr(figure, "value", figure) for key, figure in written.figures.items()}
    assert written.near_duplicates == ["test1", "test2"]
    assert found == pytest.approx(
        {
            "near_duplicates": 2,
            "near_duplicates_with_passage": 2,
            "near_duplicate_share": 0.5,
            "phrases": 5 / 6,
            "phrases_unquoted": 4 / 6,
            "essays_sharing_a_profile": 3,
            "repeats": 1,
            "likeness": (1 + 2 * 2 / 12) / 2,
        }
    )


def test_the_best_draw_is_chosen_only_where_all_draws_were_made():
    def row(name, sample, par, finished=True):
        drawn = {
            "text": f"{name}{sample}",
            "par": par,
            "finished": finished,
            "start": {"text": f"start {name}{sample}"},
        }
        return {"id": name, "sample": sample, "task": "t", "target": {"overall": 1}, **drawn}

    rows = [row("a", 2, 0.9), row("a", 0, 0.5), row("a", 1, 0.9, finished=False), row("b", 0, 1), row("b", 1, 0)]
    found = run_set(replace(RUN, rows=rows), Fold(ONE_TRAIT, ""))
    assert sorted(essay.text for essay in found.essays) == ["a0", "b0"]
    assert ([essay.text for essay in found.best], found.draws) == (["a2"], 3)
    assert [essay.text for essay in found.start] == [f"start {essay.text}" for essay in found.essays]


def test_the_sweep_moves_one_trait_and_reads_back_how_far_each_score_follows():
    rubric = Rubric({"t": Task("", {"a": SCALE, "b": Scale(0, 8), "flat": SCALE})})
    profiles = [Example(str(i), "t", "test", "", {"a": i % 5, "b": i % 5 * 2, "flat": 1}) for i in range(20)]
    swept = EssaySet("run", Fold(rubric, ""), profiles)
    pairs = sweep_targets(swept, 3)
    assert list(pairs) == ["a", "b"] and len(pairs["a"]) == 3
    low, high = pairs["a"][1]
    assert (low.scores, high.scores, low.seed) == ({"a": 0, "b": 2, "flat": 1}, {"a": 4, "b": 2, "flat": 1}, high.seed)

    # A writer that heeds only `a`, and a scorer whose `b` rises a quarter as fast.
    for trait, both in pairs.items():
        swept.sweep[trait] = [Example("", "t", "test", "w " * t.scores["a"], t.scores) for pair in both for t in pair]
    judge = Judge("j", None, set(), known={("t", "w " * a): {"a": a, "b": a / 2, "flat": 0} for a in range(5)})
    measure_sweep(swept, "j", judge)
    responses = [[swept.figures["sweep", moved, "scorers", "j", t].value for t in "ab"] for moved in "ab"]
    assert responses == [[1, 0.25], [0, 0]] and swept.figures["sweep", "a", "words"].value == 4


def test_the_sweep_has_targets_where_each_task_has_one_essay():
    essays = [Example(str(n), str(n), "test", "", {"x": n % 5}) for n in range(40)]
    rubric = Rubric({essay.task: Task("", {"x": Scale(0, 4)}) for essay in essays})
    pairs = sweep_targets(SimpleNamespace(rubric=rubric, essays=essays), 6)["x"]
    assert [(low.scores["x"], high.scores["x"]) for low, high in pairs] == [(0, 4)] * 6
