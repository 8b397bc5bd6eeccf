"""Both stages through the command line, on a table of a domain that swim knows nothing about."""

import json
from statistics import fmean
from types import SimpleNamespace

import pytest
import torch
from lxml import html
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

import swim as package
from swim import UserError
from swim.core.runs import Run, read_json
from swim.students.pseudonyms import pseudonym
from swim.tables.reading import read_table
from tests.running import QUIET, printed_run, run_swim

COLOURS = "red|green|blue|pink"


@pytest.fixture(scope="module")
def trained(tmp_path_factory, quiz, tiny_llama):
    folder = tmp_path_factory.mktemp("roster")
    data = ["--config=recipes/table/students.yaml", *QUIET, f"--data.path={quiz}", "--data.split_pool=true"]
    options = [*data, "--model.lr=0.01", "--trainer.max_epochs=6", "--data.outside_pool=0"]
    options.append("--data.knowledge_students=0")
    three = ["--data.students=[Ana Ruiz, Benedict, Chloe]", f"--stage_args+=pooled:model.backbone.name={tiny_llama}"]
    printed = run_swim(folder, "fit", *options, *three)
    return SimpleNamespace(run=printed_run(printed), printed=printed, options=options, args=[*options, *three])


def adapters(run):
    return {file.parent.name: load_file(file) for file in run.glob("model/students/*/adapter_model.safetensors")}


def assert_same(ours, theirs):
    for student, weights in theirs.items():
        torch.testing.assert_close(ours[student], weights, atol=0, rtol=0)


def test_each_adapter_learns_its_own_student(trained):
    metrics, rows = read_json(trained.run / "metrics.json"), Run(trained.run).read_predictions()
    assert metrics["test/fidelity"] > 0.7
    assert metrics["test/fidelity_swapped"] < 0.3
    assert metrics["test/nll"] < metrics["test/nll_pooled"]
    assert metrics["test/responsiveness_always_right"] == 1
    for name, method, guided in [("fidelity", "simulator", False), ("responsiveness_shuffled", "shuffled", True)]:
        some = [row for row in rows if row["method"] == method and bool(row["mode"]) == guided]
        students = {row["student"] for row in some}
        means = [fmean(r["answer"] == r["expected"] for r in some if r["student"] == student) for student in students]
        assert metrics[f"test/{name}"] == pytest.approx(fmean(means))
    assert "swapped" in trained.printed


def test_a_students_adapter_loads_without_swim(trained, tiny_llama):
    folder = trained.run / "model" / "students" / pseudonym("Benedict")
    model = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(tiny_llama), folder)
    assert any(weight.any() for name, weight in model.named_parameters() if "lora_B" in name)


def test_an_interrupted_roster_goes_on_to_the_same_weights(trained, tmp_path, monkeypatch):
    started, train = [], package.Students.train_student

    def interrupted(module, student):
        started.append(student)
        if len(started) == 2:
            raise UserError("interrupted")
        train(module, student)

    monkeypatch.setattr(package.Students, "train_student", interrupted)
    command = [trained.run.parents[1], "fit", *trained.args, f"--run_dir={tmp_path / 'run'}"]
    with pytest.raises(UserError, match="interrupted"):
        run_swim(*command)
    assert "1 of 3 students are already trained" in run_swim(*command)
    assert len(started) == 4
    assert_same(adapters(tmp_path / "run"), adapters(trained.run))


def test_a_new_student_joins_a_finished_run(swim, trained):
    printed = swim("fit", *trained.options, f"--stages.pooled={trained.run}", "--data.students=4")
    assert "3 of 4 students are already trained" in printed
    assert len(adapters(printed_run(printed))) == 4
    assert_same(adapters(printed_run(printed)), adapters(trained.run))


def test_simulate_answers_as_the_student_with_or_without_guidance(swim, trained, tmp_path):
    ask = ["simulate", trained.run, "--problem", "Card 19?", "--choices", COLOURS]
    assert swim(*ask, "--student", "benedict").strip() == f"{pseudonym('Benedict')}: green"
    swim(*ask, "--answer", "red", "--guidance", "=Try again.", "--out", "answers.csv")
    rows = [row.cells for row in read_table(tmp_path / "answers.csv").rows]
    assert [row[2:4] for row in rows] == [["red", "=Try again."]] * 3
    assert {row[4] for row in rows} <= set(COLOURS.split("|"))
    assert package.StudentSimulator.load(trained.run, "cpu").answer("Card 19?", "Chloe", COLOURS.split("|")) == "blue"
    with pytest.raises(UserError, match="no student 'Zed'"):
        swim(*ask, "--student", "Zed")


def test_the_report_shows_every_control_mode_and_student(swim, trained, tmp_path):
    swim("report", trained.run)
    text = html.parse(tmp_path / "report.html").xpath("string(/)")
    for expected in ("F against R", "Another student's adapter", "socratic", pseudonym("Chloe")):
        assert expected in text
    figures = json.loads((tmp_path / "report.json").read_text())["Students: StudentTable"]["students"]
    assert figures == read_json(trained.run / "metrics.json")
