"""The knowledge model inside a run, and students who remember."""

import csv
from collections import Counter
from math import exp, log
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn.utils import parameters_to_vector as to_vector

import swim as package
from swim import UserError
from swim.core.runs import Run, read_json
from swim.lm.blend import STIFFNESS, Blend, cases_of
from swim.lm.choices import choice_tokens
from swim.lm.logprobs import backpropagate
from swim.students.odds import calibration
from tests.running import QUIET, printed_run, run_swim

COLOURS = ["red", "green", "blue", "pink"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, quiz, tiny_llama):
    folder, options = tmp_path_factory.mktemp("knowledge"), [*QUIET, f"--data.path={quiz}"]
    backbone = f"--model.backbone.name={tiny_llama}"
    pooled = printed_run(run_swim(folder, "fit", "--config=recipes/table/pooled.yaml", *options, backbone))
    printed = run_swim(folder, "fit", "--config=recipes/table/students.yaml", *options, f"--stages.pooled={pooled}")
    return SimpleNamespace(pooled=pooled, run=printed_run(printed), printed=printed)


@pytest.fixture(scope="module")
def simulator(trained):
    return package.load(trained.run, "cpu")


def test_every_lead_is_positive_when_the_simulator_is_better(trained):
    for run in (trained.pooled, trained.run):
        metrics = read_json(run / "metrics.json")
        for other in ("knowledge", "most_common", "uniform", "pooled", "swapped"):
            low, lead, high = (metrics[f"test/nll_over_{other}{end}"] for end in ("_low", "", "_high"))
            assert low <= lead <= high
            assert lead == pytest.approx(metrics[f"test/nll_{other}"] - metrics["test/nll"], abs=1e-6)
        assert metrics["test/nll_uniform"] == pytest.approx(log(4))
        assert metrics["test/nll_over_swapped_low"] > 0 and metrics["test/nll_over_most_common"] > 0.5
    assert trained.printed.index("log-loss") < trained.printed.index("Fidelity")


def test_a_loaded_run_gives_the_odds_that_were_tested(trained, simulator, quiz):
    """The first test answer of a newcomer who has the same history."""
    data = package.StudentTableDataModule(path=quiz)
    record = next(record for record in data.records("test") if not record.guided)
    earlier = [step for step in data.selection.history(record.student).records if step.time < record.time]
    (episode,) = simulator.knowledge.informed([package.Episode(**vars(record) | {"history": tuple(earlier)})])
    row = next(row for row in Run(trained.run).read_predictions() if row["id"] == record.id)
    assert -episode.prior[record.choices.index(record.text)] == pytest.approx(row["baseline_odds"]["knowledge"]["nll"])


def test_held_out_answers_do_not_reach_the_knowledge_model(quiz, tmp_path):
    with quiz.open() as file:
        header, *rows = csv.reader(file)
    with (tmp_path / "other.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *([*r[:3], "red", *r[4:]] if r[1] > "2025-03-14" else r for r in rows)])
    ours, other = (package.StudentTableDataModule(path=path).forecast for path in (quiz, tmp_path / "other.csv"))
    np.testing.assert_allclose(ours.knowledge.model.weights.values, other.knowledge.model.weights.values)


def test_an_answer_that_only_the_knowledge_model_reads_changes_the_run(quiz, tmp_path):
    (tmp_path / "more.csv").write_text(f"{quiz.read_text()}Emil,2025-03-01,Card 0?,red,red,red|blue\n")
    options = {"students": ["Chloe"], "pool_size": 1}
    for students, prints in ((0, 1), (10, 2)):
        both = (
            package.StudentTableDataModule(path=path, knowledge_students=students, **options)
            for path in (quiz, tmp_path / "more.csv")
        )
        assert len({data.fingerprint for data in both}) == prints


def test_a_training_record_has_odds_from_a_model_that_never_saw_it(tmp_path):
    """Answers at random can be fitted, but not foreseen."""
    rng = np.random.default_rng(0)
    rows = [f"s{s},Card {p},{rng.choice(COLOURS)},{'|'.join(COLOURS)}" for s in range(6) for p in range(30)]
    (tmp_path / "noise.csv").write_text("\n".join(["student,problem,answer,choices", *rows]))
    forecast = package.StudentTableDataModule(path=tmp_path / "noise.csv").forecast

    def loss(priors):
        return fmean(-priors[record.id][COLOURS.index(record.text)] for record in forecast.training)

    assert loss(forecast.priors_by(forecast.knowledge.model)) < log(4) - 0.01 < loss(forecast.priors)


def test_the_blend_starts_as_the_knowledge_model_and_is_fitted_as_scikit_learn_does():
    assert Blend().of([log(0.2), log(0.8)], [-9.0, -1.0]).exp().tolist() == pytest.approx([0.2, 0.8])
    rng = np.random.default_rng(0)
    leads = rng.normal(size=(300, 2))
    taken = rng.random(300) < 1 / (1 + np.exp(-leads @ [0.7, 1.5]))
    fitted = Blend(0, 0).refitted([([0, a], [0, b], int(y)) for (a, b), y in zip(leads, taken, strict=True)])
    theirs = LogisticRegression(alpha=STIFFNESS, fit_intercept=False, tol=1e-8).fit(leads, taken)
    assert [fitted.knowledge, fitted.language] == pytest.approx(theirs.coef_[0], abs=1e-3)


def test_training_follows_the_gradient_of_the_blended_loss(simulator):
    writer, blend = simulator.writer, Blend(0.9, 0.05)
    episode = package.Episode(problem="Card 1?", text="blue", choices=COLOURS, prior=(-1.0, -1.2, -2.0, -1.6))
    weights = list(writer.lm.adapter_parameters().values())
    weights = [weight.requires_grad_() for weight in weights]
    pulls = blend.pulls(writer, [episode], cases_of(writer, [episode], 512))
    slopes = torch.tensor([pull for sequence, pull in pulls.items() for _ in sequence.completion])
    backpropagate(writer.lm, list(pulls), lambda some, places: -some @ slopes[places], 512)

    prompt, totals = writer.prompt(episode), []
    for reply in choice_tokens(writer.lm, COLOURS):
        logits = writer.lm.causal_lm(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1]
        totals.append(logits.log_softmax(1)[range(len(reply)), reply].sum())
    loss = -(0.9 * torch.tensor(episode.prior) + 0.05 * torch.stack(totals)).log_softmax(0)[2]
    ours, expected = (to_vector(grads) for grads in ([w.grad for w in weights], torch.autograd.grad(loss, weights)))
    assert (ours - expected).norm() < 0.05 * expected.norm()  # a loaded model may compute in bf16


def test_calibration_is_the_gap_within_tenths_of_confidence():
    confidence, happened = np.array([0.9, 1.0, 0.32, 0.38]), np.array([True, False, False, True])
    assert calibration(confidence, happened) == pytest.approx((0.9 + 0.3) / 4)


def test_a_student_of_the_run_and_a_newcomer_answer_as_their_histories_suggest(simulator):
    def favourite(**who):
        answers = Counter(simulator.student(**who, seed=seed).ask("Card 99?", COLOURS) for seed in range(12))
        return answers.most_common(1)[0][0]

    assert favourite(name="Benedict") == "green"
    for colour in ("red", "pink"):
        assert favourite(history=[{"problem": f"Card {n}?", "answer": colour} for n in range(10)]) == colour
    assert simulator.act([simulator.episode("Card 99?", "Chloe", COLOURS)] * 2)[0].text == "blue"
    (informed,) = simulator.knowledge.informed([simulator.episode("Card 99?", None, COLOURS)])
    assert sum(map(exp, informed.prior)) == pytest.approx(1)


def test_what_a_student_does_next_follows_from_their_history_alone(simulator):
    first = simulator.student(seed=3)
    answers = [first.ask(f"Card {n}?", COLOURS, "red") for n in range(4)]
    assert first.tell("Look again.") in COLOURS
    assert [episode.answer for episode in first.history] == answers and len(first.history[-1].turns) == 3
    second = simulator.student(history=first.history, seed=3)
    for student in (first, second):
        student.wait(days=2)
        student.ask("Card 7?", COLOURS, "red")
    assert first.history == second.history
    assert first.history[-1].time - first.history[-2].time == 3 * 86_400  # the quiz has a card a day


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda s: s.student().tell("Hello."), "Call `ask` first"),
        (lambda s: s.student().wait(days=-1), "0 or more"),
        (lambda s: s.student("Zed"), "no student 'Zed'"),
        (lambda s: s.student("Chloe", history=[]), "not both"),
        (lambda s: s.student(profile={"ideas": 1}), "is a text"),
        (lambda s: s.student(history=["Card 1?"]), "list of rows"),
        (lambda s: s.student(history=[{"problem": "Card 1?", "correct": "maybe"}]), "Row 1 of the history needs"),
    ],
)
def test_mistakes_with_a_student_are_explained(simulator, use, message):
    with pytest.raises(UserError, match=message):
        use(simulator)


def test_an_essay_writer_takes_feedback(tiny_chain):
    writer = package.load(tiny_chain.sft).student(profile={"ideas": 1})
    draft, revised = writer.ask("recess"), writer.tell("Give a reason.")
    assert [turn.text for turn in writer.history[0].turns] == [draft, "Give a reason.", revised]
    assert draft and writer.history[0].scores["ideas"] == 1
    with pytest.warns(package.Remark, match="waiting changes nothing"):
        writer.wait(days=1)
