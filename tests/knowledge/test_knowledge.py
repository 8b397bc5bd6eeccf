from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from sklearn.linear_model import LogisticRegression

from swim.core.errors import UserError
from swim.students.knowledge import model as model_file
from swim.students.knowledge.log import Choice, Log
from swim.students.knowledge.model import KnowledgeModel
from swim.students.knowledge.past import Past, earlier_count
from swim.students.knowledge.simulation import compare_classes, delays, opportunities, run_freely, with_real_spread


class Attempt(NamedTuple):
    problem: str
    skill: str
    time: float
    answer: str
    right: bool | None


CHOICES = [Choice("the key", right=True), Choice("a slip", features={"short": 1}), Choice("a blunder")]


def history(rng, length=24):
    """A student with an ability and a favourite mistake, who gains from each meeting with a skill and then forgets."""
    ability, mistake, time, met, attempts = rng.gauss(0, 1), rng.choice(CHOICES[1:]).answer, 0, [], []
    for _ in range(length):
        time += rng.choice([0, 10, 30, 30, 200_000])
        problem = rng.randrange(8)
        memory = sum(skill == problem // 2 and time - then < 1000 for skill, then in met)
        right = None if rng.random() < 0.1 else bool(rng.random() < expit(ability + 1.5 * memory - problem / 4))
        answer = "" if right is None else "the key" if right else mistake
        attempts.append(Attempt(f"secret problem {problem}", f"secret skill {problem // 2}", time, answer, right))
        met.append((problem // 2, time))
    return attempts


HISTORIES = [history(Random(seed), 20 + seed % 9) for seed in range(150)]
LOG = Log.of(HISTORIES)
EVERY = np.ones(len(LOG), bool)


@pytest.fixture(scope="module")
def marks():
    return KnowledgeModel.fit(LOG, LOG.student >= 30, LOG.student < 30)


@pytest.fixture(scope="module")
def answers():
    return KnowledgeModel.fit(LOG, EVERY, choices=[CHOICES] * len(LOG))


def test_sums_of_the_past_are_those_worked_by_hand():
    steps = [("a", 0, True), ("b", 10, True), ("a", 60, False), ("a", 120, True), ("a", 180, None)]
    log = Log.of([[Attempt(p, "", t, "x", r) for p, t, r in steps], [Attempt("a", "", 500, "x", True)]])
    rows, right = np.arange(6), (log.outcome == 1)[None].astype(float)
    past = Past(log, rows, log.skill)
    assert past.sum(right)[0].tolist() == [0, 0, 1, 1, 2, 0]
    assert past.sum(right, keep=0.5)[0].tolist() == [0, 0, 1, 0.5, 1.25, 0]
    assert past.sum(right, lifetime=60)[0] == pytest.approx([0, 0, np.exp(-1), np.exp(-2), np.exp([-3, -1]).sum(), 0])
    assert past.gap.tolist() == [0, 0, 60, 60, 60, 0]
    assert earlier_count(log, log.answer, rows, log.answer).tolist() == [0, 1, 2, 3, 4, 0]
    assert opportunities(log).tolist() == [1, 1, 2, 3, 4, 1]
    np.testing.assert_equal(delays(log, np.array([0, 0, 1, 1, 0, 1], bool)), [np.nan, np.nan, 50, 50, np.nan, np.nan])


def test_the_published_model_is_scikit_learns_on_features_counted_by_a_loop():
    def log_counts(attempts):
        return np.log1p([sum(a.right is outcome for a in attempts) for outcome in (True, False)])

    features, right = [], []
    for attempts in HISTORIES:
        for i, now in enumerate(attempts):
            problem, skill = np.eye(8)[int(now.problem[-1])], np.eye(4)[int(now.skill[-1])]
            row = [1, *problem, *skill, *log_counts(attempts[:i])]
            for level in ("skill", "problem"):
                alike = [a for a in attempts[:i] if getattr(a, level) == getattr(now, level)]
                row += [*log_counts(alike), *np.outer(log_counts(alike), skill).ravel()]
                row += [(1 + now.time - alike[-1].time) ** -power if alike else 0 for power in (0.25, 0.5)]
            if now.right is not None:
                features.append(row)
                right.append(now.right)
    ours = KnowledgeModel.fit(LOG, EVERY, terms="published")
    theirs = LogisticRegression(alpha=ours.penalty, fit_intercept=False, solver="newton-cholesky").fit(features, right)
    assert ours.chances(LOG, LOG.answered) == pytest.approx(theirs.predict_proba(features)[:, 1], abs=2e-3)


def test_a_subjects_own_features_get_the_weights_of_a_plain_conditional_logit():
    rng = np.random.default_rng(0)
    offers = [rng.normal(size=(rng.integers(1, 6), 2)) for _ in range(300)]
    taken = [(offer @ [1, -2] + rng.gumbel(size=len(offer))).argmax() for offer in offers]
    log = Log.of([Attempt(str(i), "", 0, str(place), False)] for i, place in enumerate(taken))
    choices = [[Choice(str(i), features={"x": x, "y": y}) for i, (x, y) in enumerate(offer)] for offer in offers]
    ours = KnowledgeModel.fit(log, np.ones(300, bool), choices=choices, terms="published")

    def loss(weights):
        each = (logsumexp(offer @ weights) - offer[i] @ weights for offer, i in zip(offers, taken, strict=True))
        return sum(each) + ours.penalty / 2 * weights @ weights

    logits = offers[0] @ minimize(loss, [0, 0]).x
    assert ours.ask([], "new", 0, choices[0]) == pytest.approx(logits - logsumexp(logits), abs=2e-3)


@pytest.mark.parametrize("student", range(3))
def test_asking_about_one_student_equals_the_whole_log_so_nothing_later_is_read(marks, answers, student):
    own, attempts = LOG.student == student, HISTORIES[student]
    chances, log_probs = marks.chances(LOG, own), answers.log_probs(LOG, own, [CHOICES] * len(LOG))
    for i, now in enumerate(attempts):
        assert marks.chance(attempts[:i], now.problem, now.time, now.skill) == pytest.approx(chances[i])
        assert answers.ask(attempts[:i], now.problem, now.time, CHOICES, now.skill) == pytest.approx(log_probs[i])


def test_rows_outside_the_mask_teach_nothing():
    early = LOG.step < 15
    changed = replace(LOG, outcome=np.where(early, LOG.outcome, 0), answer=np.where(early, LOG.answer, 1))
    first, second = (KnowledgeModel.fit(log, early, choices=[CHOICES] * len(LOG)) for log in (LOG, changed))
    assert first.weights.values == pytest.approx(second.weights.values)


def test_the_size_of_the_blocks_changes_nothing(marks, monkeypatch):
    whole = marks.chances(LOG, EVERY)
    monkeypatch.setattr(model_file, "BLOCK_ROWS", 700)
    again = KnowledgeModel.fit(LOG, LOG.student >= 30, LOG.student < 30)
    assert again.chances(LOG, EVERY) == pytest.approx(whole, abs=3e-3)


def test_a_newcomer_learns_forgets_and_keeps_a_habit(marks, answers):
    problem, skill = "secret problem 6", "secret skill 3"
    practice = [Attempt(problem, skill, 30 * i, "the key", True) for i in range(3)]
    fresh, soon, later, much_later = (
        marks.chance(practice[:count], problem, time, skill) for count, time in [(0, 0), (3, 90), (3, 1e8), (3, 1e10)]
    )
    assert fresh < later < soon - 0.1
    assert much_later == later
    for place, mistake in enumerate(CHOICES[1:]):
        erred = [Attempt(f"secret problem {i}", "", i, mistake.answer, False) for i in range(4)]
        assert answers.ask(erred, problem, 10, CHOICES, skill)[1:].argmax() == place


def test_an_unseen_problem_falls_back_on_its_skill_and_an_unseen_skill_on_the_student(marks):
    assert marks.chance([], "new", 0, "secret skill 0") > marks.chance([], "new", 0, "secret skill 3") + 0.1
    strong, weak = ([Attempt(f"old {i}", "", i, "", right) for i in range(8)] for right in (True, False))
    assert marks.chance(strong, "new", 20, "new") > marks.chance(weak, "new", 20, "new") + 0.2


def test_a_saved_model_holds_no_text_and_gives_the_same_odds(marks, answers, tmp_path):
    for model in (replace(marks, spread=0.3), answers):
        model.save(tmp_path)
        assert KnowledgeModel.load(tmp_path).spread == model.spread
        assert not any(word in file.read_bytes() for file in tmp_path.iterdir() for word in (b"secret", b"blunder"))
        question = HISTORIES[0], "secret problem 1", 1e7, CHOICES
        assert KnowledgeModel.load(tmp_path).ask(*question).tolist() == model.ask(*question).tolist()
    (tmp_path / "knowledge.safetensors").write_bytes(b"cut")
    with pytest.raises(UserError, match="damaged"):
        KnowledgeModel.load(tmp_path)


def test_the_smallest_logs_fit_and_bad_ones_are_refused():
    one, all_of_it = Log.of([[Attempt("p", "", 0, "the key", True)]]), np.ones(1, bool)
    assert KnowledgeModel.fit(one, all_of_it).chance([], "p", 0) == 0.5
    assert np.exp(
        KnowledgeModel.fit(one, all_of_it, choices=[CHOICES]).ask([], "p", 0, CHOICES)
    ).sum() == pytest.approx(1)
    with pytest.raises(UserError, match="No answer"):
        KnowledgeModel.fit(one, ~all_of_it)
    with pytest.raises(ValueError, match="answer that was given"):
        KnowledgeModel.fit(one, all_of_it, choices=[CHOICES[1:]])
    with pytest.raises(ValueError, match="order of time"):
        Log.of([HISTORIES[0][::-1]])


def test_a_free_run_reads_no_real_outcome_and_resembles_the_class(marks):
    few = LOG[LOG.student < 10]
    flipped = replace(few, outcome=1 - few.outcome)
    np.testing.assert_equal(run_freely(marks, few, 1).outcome, run_freely(marks, flipped, 1).outcome)
    table = compare_classes(marks, LOG, {"opportunity": np.minimum(opportunities(LOG), 4)}, runs=2)
    assert table.loc[("opportunity", 1), "real"] == np.nanmean(LOG.outcome[opportunities(LOG) == 1])
    assert len(table) == 5
    assert (table["real"] - table["simulated"]).abs().max() < 0.05


def test_a_drawn_ability_makes_up_the_spread_that_a_model_lacks(marks):
    def gap(model):
        real, simulated, _ = compare_classes(model, LOG, {}, runs=3, seed=1).loc["spread", "students"]
        return real - simulated

    timid = replace(marks, weights=replace(marks.weights, values=marks.weights.values * 0.7))
    assert abs(gap(with_real_spread(timid, LOG))) < 0.015 < gap(timid)
