"""Practice logs through the command line."""

from math import exp
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lxml import html
from sklearn.metrics import log_loss, roc_auc_score

import swim as package
from swim import UserError
from swim.core.runs import Run, read_json
from swim.domains.math.data import SAMPLE as MATH
from swim.domains.practice.make_sample import SAMPLE
from swim.students.knowledge.log import hashed
from tests.running import QUIET, printed_run, run_swim

SMALL = [*QUIET, "--data.students=6", "--data.pool_size=6", "--data.max_guided_held_out=1", "--model.max_new_tokens=3"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny_llama):
    folder, recipe = tmp_path_factory.mktemp("practice"), "--config=recipes/practice/students.yaml"
    run = printed_run(run_swim(folder, "fit", recipe, *SMALL, f"--model.backbone.name={tiny_llama}"))
    return SimpleNamespace(run=run, metrics=read_json(run / "metrics.json"), simulator=package.load(run, "cpu"))


def test_the_figures_are_scikit_learns(trained):
    rows = [row for row in Run(trained.run).read_predictions() if row["method"] == "simulator" and not row["mode"]]
    right, chances = [not row["wrong"] for row in rows], [row["chance_right"] for row in rows]
    assert trained.metrics["test/auc"] == pytest.approx(roc_auc_score(right, chances))
    assert trained.metrics["test/nll_by_record"] == pytest.approx(log_loss(right, chances), abs=1e-5)
    assert 0.5 < trained.metrics["test/auc_low"] < trained.metrics["test/auc"]
    assert trained.metrics["test/wrong_match_most_common"] > 0.3


def test_nothing_is_learnt_from_the_people_who_are_held_out():
    data = package.PracticeLogDataModule(students=5, pool_size=4, knowledge_students=50, held_out_problems=0.2)
    people = {split: {record.label for record in data.records(split)} for split in ("train", "val", "test")}
    assert list(map(len, people.values())) == [4, 5, 5] and len(set().union(*people.values())) == 14
    forecast = data.forecast
    assert len(set(forecast.log.student[forecast.train])) == 90 - 10
    assert not {step.label for step in forecast.training} & (people["val"] | people["test"])
    assert data.selection.unseen and len(data.selection.unseen) % 2 == 0  # both blanks of a sentence
    assert not np.isin(forecast.log.problem[forecast.train], list(map(hashed, data.selection.unseen))).any()


def test_a_student_learns_with_practice_and_forgets_with_time(trained):
    simulator = trained.simulator
    problem, key = next((text, known.key) for text, known in simulator.roster.problems.items())

    def chance(successes, seconds_later):
        student = simulator.student(history=[{"problem": problem, "correct": 1}] * successes)
        student.wait(minutes=seconds_later / 60)
        student.ask(problem)
        asked = package.Episode(**vars(student.history[-1]) | {"turns": (), "history": tuple(student.history[:-1])})
        return exp(simulator.knowledge.informed([asked])[0].prior[1])

    assert chance(0, 0) < chance(3, 3 * 86_400) < chance(3, 0) - 0.05
    answers = [simulator.student(history=[], seed=seed).ask(problem) for seed in range(60)]
    assert answers.count(key) / 60 == pytest.approx(chance(0, 0), abs=0.15)
    assert not {"right", "wrong"} & set(answers)


def test_the_report_plots_the_free_running_class(swim, trained, tmp_path):
    real, simulated = ([trained.metrics[f"test/curve_{who}/{n}"] for n in (1, 2)] for who in ("real", "simulated"))
    assert real[0] < real[1] and simulated == pytest.approx(real, abs=0.2)
    swim("report", trained.run)
    text = html.parse(tmp_path / "report.html").xpath("string(/)")
    assert text.index("The knowledge model alone") < text.index("learning curve") < text.index("recall after a delay")


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_init_drafts_a_recipe_that_runs_on_a_log_without_words_or_times(swim, tmp_path, tiny_llama, layout):
    marks = pd.DataFrame(np.random.default_rng(0).integers(2, size=(12, 5)), columns=list("ABCDE"))
    table = marks.rename_axis("user_id").reset_index()
    if layout == "long":
        table = table.melt("user_id", var_name="problem_id", value_name="correct")
    table.to_csv(tmp_path / "log.csv", index=False)
    assert "is a practice log" in swim("init", "log.csv", "--out", "mine")
    run = printed_run(swim("fit", "--config=mine/students.yaml", *QUIET, f"--model.backbone.name={tiny_llama}"))
    assert "test/auc" in read_json(run / "metrics.json")
    student = package.load(run).student()
    assert {student.ask("A"), student.tell("Think.")} <= {"right", "wrong"}


def test_init_knows_a_datashop_export_and_math_data(swim):
    assert "a DataShop export" in swim("init", SAMPLE, "--out", "mine")
    with pytest.raises(UserError, match="overwrites nothing"):
        swim("init", SAMPLE, "--out", "mine")
    with pytest.raises(UserError, match=r"recipes/math/students\.yaml"):
        swim("init", MATH / "Interactions.csv", "--out", "other")
