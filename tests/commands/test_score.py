import shutil
from datetime import datetime

import openpyxl
import pytest

from swim import Rubric, UserError, load_scorer, score_table
from swim.core.runs import Manifest, read_jsonl
from swim.tables.writing import write_table
from tests.running import QUIET, printed_run, run_swim

WEAK, STRONG = "@CAPS1 dunno its bad", "In my view, the school day is well planned."


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A verifier with named levels and two tasks, moved away from its deleted table."""
    folder = tmp_path_factory.mktemp("study")
    rows = [(f"{text} {i}", "PQ"[i % 2], level) for i in range(30) for text, level in ((WEAK, "A2"), (STRONG, "B2"))]
    write_table(folder / "essays.csv", ["Work", "Unit", "CEFR"], rows)
    (folder / "rubric.yaml").write_text(
        "version: 1\ncolumns: {text: Work, task: Unit}\ntraits: {cefr: {levels: [A2, B1, B2]}}"
    )
    args = ["--config=recipes/asap-small/linear.yaml", "--data=swim.TableDataModule", "--data.path=essays.csv", *QUIET]
    moved = shutil.move(printed_run(run_swim(folder, "fit", *args)), tmp_path_factory.mktemp("moved"))
    shutil.rmtree(folder)
    return moved


def test_the_users_columns_and_rows_are_kept(swim, run, tmp_path):
    header = ["id", "work ", "UNIT", "Predicted CEFR", "date"]
    rows = [
        ["007", f"{STRONG} 99", "q", "mine", datetime(2024, 5, 1)],
        ["1E5", None, None, "=A1", None],
        [3, f"{WEAK} 99", "P", 2.5, None],
    ]
    write_table(tmp_path / "new.xlsx", header, rows)
    said = swim("score", run, "new.xlsx", "--out", "scored.xlsx")
    assert "Scored 2 essays" in said and "no scores: 3." in said
    written = openpyxl.load_workbook(tmp_path / "scored.xlsx", data_only=True).active.values
    added = ["predicted_cefr_2", "B2", None, "A2"]
    assert list(written) == [(*row, cell) for row, cell in zip([header, *rows], added, strict=True)]


def test_other_column_names_are_guessed_or_given(run, tmp_path):
    table = tmp_path / "new.csv"
    write_table(table, ["essay", "prompt", "draft", "group"], [(STRONG, "P", WEAK, "Q"), (WEAK, "Q", STRONG, "Q")])
    assert score_table(run, table).scores == [{"cefr": 3}, {"cefr": 1}]
    assert score_table(run, table, text="draft", task_column="group").scores == [{"cefr": 1}, {"cefr": 3}]


@pytest.mark.parametrize(
    ("row", "args", "message"),
    [
        ((STRONG, "P"), ["--out", "./new.csv", "--overwrite"], "never replaced"),
        ((STRONG, "P"), ["--out", "old.csv"], "already exists"),
        ((STRONG, "P"), ["--out", "scored.doc"], "must end in"),
        ((STRONG, "P"), ["--out", "scored.csv", "--text", "essay"], "no column 'essay'"),
        ((STRONG, "P"), ["--out", "scored.csv", "--task", "R"], "no task 'R'"),
        ((STRONG, "R"), ["--out", "scored.csv"], "row 2, column 'Unit': 'R' is not one of"),
        ((STRONG * 2000, "P"), ["--out", "scored.csv"], "row 2, column 'Work'.*limit is 50,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_write_nothing(swim, run, tmp_path, row, args, message):
    write_table(tmp_path / "new.csv", ["Work", "Unit"], [row])
    (tmp_path / "old.csv").write_text("precious")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(UserError, match=message):
        swim("score", run, "new.csv", *args)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_generator_run_scores_with_its_verifier_and_names_a_long_essay(swim, tiny_chain, tmp_path):
    write_table(tmp_path / "new.csv", ["text"], [[WEAK], [STRONG]])
    swim("score", tiny_chain.grpo, "new.csv", "--task", "recess", "--out", "scored.jsonl")
    expected = load_scorer(tiny_chain.verifier).score_texts([WEAK, STRONG], "recess")
    assert read_jsonl(tmp_path / "scored.jsonl") == [
        {"text": text} | {f"predicted_{trait}": score for trait, score in scores.items()}
        for text, scores in zip([WEAK, STRONG], expected, strict=True)
    ]
    write_table(tmp_path / "long.csv", ["text"], [[WEAK], [STRONG * 400]])
    with pytest.raises(UserError, match=r"longer: row 3 of long\.csv"):
        swim("score", tiny_chain.grpo, "long.csv", "--task", "recess", "--out", "long.jsonl")


def test_a_run_with_an_empty_rubric_is_named(tmp_path):
    Manifest("linear", Rubric({}), {}, []).write(tmp_path / "model")
    write_table(tmp_path / "new.csv", ["text"], [[STRONG]])
    with pytest.raises(UserError, match="empty rubric"):
        score_table(tmp_path, tmp_path / "new.csv")
