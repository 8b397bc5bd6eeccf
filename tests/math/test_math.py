import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swim
from swim.domains.math.answers import normalise, undo_date
from swim.domains.math.markup import plain_text
from swim.domains.math.prompts import MathPrompter
from tests.chat_server import chat_server


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (".5", "0.5"),
        ("0,50", "0.5"),
        ("1,200.0", "1200"),
        ("-0", "0"),
        ("1.25E-03", "0.00125"),
        ("X + 2", "x+2"),
        ("1,2", "1,2"),
        ("100", "100"),
        ("1½", "1 1/2"),
        ("10²", "10^2"),
    ],
)
def test_spellings_of_one_answer(typed, meant):
    assert normalise(typed) == meant


@given(st.decimals(-1000, 1000, places=3))
def test_a_number_keeps_its_value(number):
    assert float(normalise(f"{number:f}")) == float(number)


def test_keys_that_a_spreadsheet_took_for_dates():
    assert [undo_date(key) for key in ("6-May", "Jan-40", "6-5")] == ["5/6", "1/40", "6-5"]


def test_html_and_mathml_become_plain_text():
    mixed = "<math><mn>2</mn><mfrac><mn>1</mn><mrow><mi>x</mi><mo>+</mo><mn>3</mn></mrow></mfrac></math>"
    wiris = '<img alt="NO ALT" data-mathml="«math»«msqrt»«mn»9«/mn»«/msqrt»«/math»">'
    body = f'<p>Add {mixed} &amp; {wiris}.</p><p><ast-r type="text"></ast-r> cm<sup>2</sup></p>'
    assert plain_text(body) == "Add 2 1/(x+3) & sqrt(9).\n____ cm^2"


@pytest.mark.parametrize(
    ("guidance", "states"),
    [("Is it 50%?", True), ("Try 1/2.", True), ("Try ½.", True), ("Or 0,5?", True), ("Is 0.55 high?", False)],
)
def test_an_answer_is_given_away_in_any_spelling(guidance, states):
    record = swim.Record(student="a", time=0, problem="", answer="0.55", target="0.5", guidance=guidance)
    assert MathPrompter().states_target(record) == states


@pytest.mark.parametrize(("user", "types"), [("user_id", "Answer Types"), ("user_xid", "Answer Type")])
def test_foundational_assist_under_both_column_spellings(tmp_path, user, types):
    tables = {
        "Problems": [
            ["problem_id", "Problem Body", types, "Fill-in Answers"],
            [1, "<p>Half?</p>", "Numeric", "0.5, 1/2"],
            [2, "<p>Five sixths?</p>", "Exact Fraction", "6-May"],
            [3, "Pick.", "Multiple Choice", ""],
        ],
        "Interactions": [
            ["", "id", user, "problem_id", "answer_text", "end_time"],
            [0, 1, "a", 2, "5/6", "2024-01-02 10:00:00"],
            [1, 1, "a", 2, "5/6", "2024-01-02 10:00:00"],
            [2, 2, "a", 1, ".5", "2024-01-01 10:00:00.5+00"],
            [3, 3, "b", 1, "2", "2024-01-01 10:00:00"],
            [4, 4, "b", 2, "6/5", "2024-01-03 10:00:00"],
            [5, 5, "b", 3, "x", "2024-01-04 10:00:00"],
            [6, 6, "b", 1, "#NAME?", "2024-01-05 10:00:00"],
            [7, 7, "c", 1, "2/4", "2024-01-01 10:00:00"],
            [8, 8, "c", 2, "10/12", "2024-01-02 10:00:00"],
        ],
    }
    for name, rows in tables.items():
        with (tmp_path / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    data = swim.MathDataModule(path=tmp_path)
    found = [(r.student, r.answer, r.key) for r in sorted(data.found.records, key=lambda r: (r.student, r.time))]
    assert found[:4] == [("a", "0.5", "0.5"), ("a", "5/6", "5/6"), ("b", "2", "0.5"), ("b", "6/5", "5/6")]
    assert found[4:] == [("c", "0.5", "0.5"), ("c", "10/12", "5/6")]
    assert len(data.corpus.left_out) == 4


def test_problems_whose_key_the_audit_doubts_only_inform_profiles(tmp_path):
    def verdict(request):
        return "I do not AGREE, so: DISAGREE" if "garden" in request["messages"][0]["content"] else "AGREE"

    with chat_server(verdict) as server:
        audit = swim.ChatModel(api=swim.ChatAPI(server.url, "m", cache=tmp_path))
        data = swim.MathDataModule(students=2, pool_size=2, audit=audit)
        assert data.records()
    assert not any("garden" in record.problem for record in data.records())
    assert any("garden" in record.problem for record in data.found.records)


def test_hints_for_real_answers_withhold_the_key(real_data):
    data = swim.MathDataModule(path=real_data / "math" / "pks_probability", pool_size=30)
    guided = [record for record in data.records() if record.guided]
    assert {(r.mode, data.prompter.states_target(r)) for r in guided} == {
        ("negated", False),
        ("error_remediation", True),
        ("socratic", False),
        ("conceptual", False),
    }
