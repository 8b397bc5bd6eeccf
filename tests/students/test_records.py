import json
from collections import Counter
from dataclasses import replace
from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swim
from swim import Record, UserError
from swim.students.guidance import GuidanceWriter
from swim.students.history import History
from swim.students.metrics import Fidelity, Responsiveness
from swim.students.pseudonyms import pseudonym
from swim.students.times import read_times
from tests.chat_server import chat_server


@given(st.lists(st.integers(0, 12), min_size=1, max_size=30), st.integers(1, 5))
def test_splits_follow_time_and_a_profile_sees_only_earlier_records(times, every):
    records = [Record(student="a", time=time, problem="", answer="") for time in times]
    history = History("a", records, lambda earlier, _: str(max((r.time for r in earlier), default=-1)), every)
    parts = [[record.time for record in part] for part in history.split(0.1, 0.2).values()]
    assert [time for part in parts for time in part] == sorted(times)
    assert sum(len(set(part)) for part in parts) == len(set(times))
    assert parts[0]
    assert all(int(history.profiled(record).profile) < record.time for record in history.records)


def test_a_fifth_of_training_is_guided_and_outsiders_are_not_pooled(quiz):
    data = swim.StudentTableDataModule(path=quiz, outside_pool=1, max_train=12)
    assert Counter(record.guided for record in data.examples("train")) == {False: 36, True: 9}
    assert len({record.student for record in data.examples("train")}) == 3
    assert len(data.personal_examples()) == 4
    assert "Ruiz" not in json.dumps([record.dump() for record in data.records()])


def test_held_out_problems_are_never_trained_on_and_alone_measure_responsiveness(quiz):
    data = swim.StudentTableDataModule(path=quiz, students=2, held_out_problems=0.5)
    measured = {record.problem for record in data.records("test") if record.guided}
    assert measured
    assert measured.isdisjoint(record.problem for record in data.records("train"))


def test_controls_change_the_advice_and_nothing_else(quiz):
    data = swim.StudentTableDataModule(path=quiz, use_modes=["error_remediation"])
    evaluated = data.evaluated("test")
    real = {record.id: record for record in evaluated if not record.control}
    controls = ["", "empty", "shuffled", "negated"]
    assert Counter(r.control for r in evaluated if r.guided) == dict.fromkeys(controls, len(real) - 16)
    for control in (record for record in evaluated if record.control):
        assert control.advised(real[control.id].guidance, control="") == real[control.id]
        assert data.prompter.states_target(real[control.id])
        assert data.prompter.states_target(control) == (control.control == "negated")
        assert bool(control.guidance) == (control.control != "empty")


def test_negated_advice_is_trained_to_lead_away_from_whichever_answer_it_names(quiz):
    data = swim.StudentTableDataModule(path=quiz, guided_share=0.7, negated_share=0.5)
    negated = [record for record in data.records() if record.mode == "negated"]
    assert {record.split for record in negated} == {"train"}
    assert not any(record.text in record.guidance for record in negated)
    assert 0.3 < sum(record.key in record.guidance for record in negated) / len(negated) < 0.7


def test_a_simulator_that_only_copies_the_named_answer_shows_as_such(quiz):
    data, evaluator = swim.StudentTableDataModule(path=quiz), swim.StudentEvaluator()
    evaluator.setup(data, "cpu")
    copies = [swim.Output(r, r.text if r.text in r.guidance else r.answer) for r in data.evaluated("test") if r.guided]
    metrics = evaluator.evaluate(copies).metrics
    assert (metrics["responsiveness/error_remediation"], metrics["named_negated"], metrics["negation"]) == (1, 1, -1)


def test_guidance_that_leaks_in_a_withholding_mode_is_left_out(quiz):
    class Blurts(GuidanceWriter):
        def write(self, drafts, data):
            return [f"Could it be {draft.target}?" for draft in drafts]

    data = swim.StudentTableDataModule(path=quiz, guidance=Blurts(), negated_share=0)
    assert {record.mode for record in data.records() if record.guided} == {"error_remediation"}
    assert {row.reason for row in data.corpus.left_out} == {"it states the answer, which this mode must withhold"}


def test_a_model_that_writes_guidance_is_told_the_target_and_no_name(quiz, tmp_path):
    with chat_server(lambda _: "Look again.") as server:
        writer = swim.WrittenGuidance(swim.ChatModel(api=swim.ChatAPI(server.url, "m", cache=tmp_path)))
        data = swim.StudentTableDataModule(path=quiz, guidance=writer, negated_share=0)
        guided = [record for record in data.records() if record.guided]
    asked = json.dumps(server.requests)
    assert {record.guidance for record in guided} == {"Look again."}
    assert f"The right answer: {guided[0].target}" in asked
    assert "Ruiz" not in asked


def test_f_and_r_weigh_students_alike(quiz):
    data = swim.StudentTableDataModule(path=quiz)
    plain = [Record(student=student, time=0, problem="", answer="Red") for student in "aaab"]
    records, answers = [*plain, replace(plain[0], target="blue")], [" red", "RED", "blue", "", "blue"]
    fidelity, responsiveness = (metric(["a", "b"], data.judge) for metric in (Fidelity, Responsiveness))
    fidelity.update(records, answers)
    responsiveness.update(records, answers)
    found = {name: float(value) for name, value in fidelity.compute().items()}
    expected = {"mean": fmean([2 / 3, 0]), "deviation": stdev([2 / 3, 0]), "by_record": 0.5}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert responsiveness.compute()["mean"] == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "10", "10,5"],
        ["2024-02-03", "2024-03-02 08:00", "2024-03-02T09:00:00Z"],
        ["03/02/2024", "13/02/2024", "02/03/2024"],
        ["02/03/2024", "02/13/2024", "03/02/2024"],
        ["3 Feb 2024", "March 2, 2024", "1 Jan 2025"],
        ["F17", "W18", "Summer 2018"],
    ],
)
def test_times_in_any_usual_spelling_are_in_order(cells):
    first, second, third, empty = read_times([*cells, ""], str)
    assert first < second < third
    assert empty is None


@pytest.mark.parametrize(
    ("cells", "cause"), [(["02/03/2024", "03/02/2024"], "day or the month"), (["soon"], "not a date")]
)
def test_unclear_times_are_refused(cells, cause):
    with pytest.raises(UserError, match=cause):
        read_times(cells, str)


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_records(quiz, tmp_path):
    header, *rows = quiz.read_text().replace(",", ";").splitlines()
    rows = [row.replace("2025-03-", "March ").replace(";Card", ", 2025;Card") for row in rows]
    (tmp_path / "quiz.csv").write_text("\r\n".join(["Spring quiz", header.upper(), "", *rows]), encoding="utf-16")
    saved, clean = (swim.StudentTableDataModule(path=path) for path in (tmp_path / "quiz.csv", quiz))
    assert saved.records() == clean.records()


def test_studentsims_own_files(tmp_path):
    def chat(*turns, **fields):
        messages = [{"role": ("user", "assistant")[i % 2], "content": turn} for i, turn in enumerate(turns)]
        return json.dumps({"messages": messages, **fields}, ensure_ascii=False)

    files = {
        "pooled/train.jsonl": [chat("One\u2028line", "e2e4"), "", chat("Two", "d2d4"), "{broken"],
        "players/p00.jsonl": [chat("Three", "c2c4")],
        "test_mt/p00.jsonl": [chat("Four", "a2a3", "Why?", "g1f3", style="socratic")],
    }
    for name, lines in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
    data = swim.MessagesDataModule(path=tmp_path)
    assert [record.problem for record in data.examples("train")] == ["One\u2028line"]
    assert [record.text for record in data.personal_examples()[pseudonym("p00")]] == ["c2c4"]
    (guided,) = data.examples("test")
    assert [turn["content"] for turn in data.prompter.messages(guided, data.rubric)] == ["Four", "a2a3", "Why?"]
    assert (guided.mode, guided.text) == ("socratic", "g1f3")
    assert [row.where for row in data.corpus.left_out] == ["pooled/train.jsonl, line 4"]
