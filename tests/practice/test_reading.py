import csv
import gzip
import io
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from sklearn.metrics import roc_auc_score

import swim
from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.domains.practice import make_sample, sheet
from swim.domains.practice.reading import read_practice, recognise
from swim.students.knowledge.log import Log
from swim.students.knowledge.model import KnowledgeModel

HEADER = ["user_id", "problem", "skill_name", "timestamp", "correct", "answer_text"]
ROWS = [
    ["José", 'A "half", of 4?', "Halves", "2024-03-14 09:01:00", "1", "2"],
    ["Ben", "Double 3", "NA", "2024-03-13 09:00:00", "0", "null"],
    ["José", "Double 3", "NA", "2024-03-01 09:00:00", "0", "9"],
]
MARCH = 1_709_283_600.0
CLEAN = [
    [MARCH, 0, "José", "Double 3", "", "9", "", ""],
    [MARCH + 13 * 86_400 + 60, 1, "José", 'A "half", of 4?', "Halves", "2", "", ""],
    [MARCH + 12 * 86_400, 0, "Ben", "Double 3", "", "null", "", ""],
]


@pytest.fixture(params=["whole", "streamed"])
def saved(request, tmp_path, monkeypatch):
    """Writes a table, which is then read as a small file is, or as a large one."""
    if request.param == "streamed":
        monkeypatch.setattr(sheet, "STREAMED_BYTES", 0)

    def save(rows, encoding="utf-8", **dialect):
        csv.writer(text := io.StringIO(), **dialect).writerows([] if isinstance(rows, str) else rows)
        (path := tmp_path / "log.csv").write_bytes((text.getvalue() or rows).encode(encoding))
        return path

    return save


def with_column(name, cells):
    place = HEADER.index(name)
    return [HEADER, *([*row[:place], cell, *row[place + 1 :]] for row, cell in zip(ROWS, cells, strict=True))]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([HEADER, *ROWS], {}),
        ([HEADER, *ROWS], {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL}),
        ([HEADER, *ROWS], {"encoding": "cp1252", "delimiter": ";"}),
        ([HEADER, *ROWS], {"encoding": "utf-16", "delimiter": "\t"}),
        ([HEADER, *ROWS], {"lineterminator": "\r"}),
        ([["Class 7b"], [], [name.upper() for name in HEADER], ROWS[0], [], *ROWS[1:], [""] * 6], {}),
        (with_column("user_id", ["José", " Ben", "JOSÉ "]), {}),
        (with_column("correct", ["TRUE", "0,5", "Incorrect"]), {}),
        (with_column("timestamp", ["14/03/2024 09:01", "13/03/2024 09:00", "01/03/2024 09:00"]), {}),
        (with_column("timestamp", ["3/14/2024 9:01 AM", "3/13/2024 9:00 AM", "3/1/2024 9:00 AM"]), {}),
        (with_column("timestamp", ["2024-03-14T10:01+01:00", "2024-03-13 09:00:00.000", "2024-03-01T09:00Z"]), {}),
        (with_column("timestamp", [int(CLEAN[i][0] * 1000) for i in (1, 2, 0)]), {}),
    ],
)
def test_a_long_table_is_the_same_however_it_was_saved(saved, rows, options):
    log = read_practice(path := saved(rows, **options))
    assert (recognise(path), log.timed, log.left_out) == ("long", True, {})
    assert log.rows.to_numpy().tolist() == CLEAN


def test_a_workbook_gives_the_same(tmp_path):
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    assert read_practice(tmp_path / "log.xlsx").rows.to_numpy().tolist() == CLEAN


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (with_column("correct", ["1", "7", "0"]), "row 3, column 'correct': '7' is neither"),
        (with_column("correct", ["", "", ""]), "no outcome"),
        (with_column("timestamp", ["2024-03-01", "soon", "2024-03-02"]), "row 3, .* is not a time"),
        (with_column("timestamp", ["1/2/2024", "2/1/2024", "3/1/2024"]), "day or the month"),
        (with_column("timestamp", ["1.70928E+12"] * 3), "rounded by a spreadsheet"),
        ([HEADER, *ROWS, [*ROWS[0], "more"]], "row 5 has 7 cells"),
        ('user_id,item,correct\na,"x,1\nb,"y,0\n', "quotation mark"),
        ([HEADER], "no rows"),
        ([["who", *HEADER[1:]], *ROWS], "data.columns.student"),
        ("name,a,b,c\n" + "ana,1,0,1\n" * 9 + "ben,1,2,0\n", "row 11, column 'b'"),
    ],
)
def test_bad_input_is_named(saved, rows, message):
    with pytest.raises(UserError, match=message):
        read_practice(saved(rows))


def test_a_cut_off_archive_is_named(tmp_path):
    (path := tmp_path / "log.txt.gz").write_bytes(make_sample.SAMPLE.read_bytes()[:9000])
    with pytest.raises(UserError, match="cannot be read to its end"):
        read_practice(path)


def test_columns_can_be_named(saved):
    path = saved([["who", *HEADER[1:]], *ROWS])
    assert read_practice(path, {"student": "Who"}).rows.to_numpy().tolist() == CLEAN


def test_assistments_rows_are_ordered_by_id_and_counted_once(saved):
    text = "order_id,user_id,problem_id,correct,skill_name\n10,7,p,1,Area\n9,7,q,0,\n10,7,p,1,Units\n11,7,p,,Area\n"
    log = read_practice(saved(text))
    assert log.rows[["time", "problem", "skill", "right"]].to_numpy().tolist() == [[0, "q", "", 0], [1, "p", "Area", 1]]
    assert {why: rows.tolist() for why, rows in log.left_out.items()} == {
        "the same answer again": [4],
        "no outcome": [5],
    }
    assert not log.timed


def test_how_long_an_answer_took_does_not_order_the_rows(saved):
    log = read_practice(saved("student,skill,time,correct\na,first,30,0\na,second,4.5,1\n"))
    assert (log.rows["problem"].tolist(), log.timed) == (["first", "second"], False)


def test_datashop_steps_hints_and_study_trials(saved):
    lines = [
        "Anon Student Id|Time|Problem Name|Step Name|Attempt At Step|Outcome|Input|"
        "KC (Single-KC)|KC (Own)|Condition Name",
        'a|2024-03-01 09:00:00|P|width|1|HINT|"|all|2 digits|timeout',
        "a|2024-03-01 09:00:05|P|width|2|CORRECT|4|all|2 digits|keypress",
        "a|2024-03-01 09:00:09|P|area|1|CORRECT|null|all|3 digits|keypress",
        "a|2024-03-01 09:00:20|Q|1 Q|1|STUDY|[timeout]|all|3 digits|timeout",
    ]
    log = read_practice(saved("\n".join(lines).replace("|", "\t")))
    assert log.layout == "datashop"
    assert log.rows[["problem", "skill", "answer"]].to_numpy().tolist() == [
        ["P: width", "2 digits", '"'],
        ["P: area", "3 digits", "null"],
        ["Q", "3 digits", ""],
    ]
    np.testing.assert_equal(log.rows["right"].to_numpy(), [0, 1, np.nan])
    assert "timeout" not in log.rows.to_csv()


@pytest.mark.parametrize("first", ["Pupil", "Code"])
def test_a_wide_table_has_a_row_for_each_filled_cell(saved, first):
    path = saved(f"{first},Female,Q1,Q2,Q3,Total\nana,1,1,0,1,2\nben,0,NA,1,0,1\n")
    rows = read_practice(path).rows
    assert recognise(path) == "wide"
    assert rows["student"].tolist() == ["ana"] * 3 + ["ben"] * 2
    assert rows["problem"].tolist() == ["Q1", "Q2", "Q3", "Q2", "Q3"]
    assert (rows["right"].tolist(), rows["time"].tolist()) == ([1, 0, 1, 1, 0], [0, 1, 2, 0, 1])


def test_essays_are_not_a_practice_log(saved):
    assert recognise(Path(swim.__file__).parent / "domains/essays/practice/essays.csv") is None
    assert recognise(saved([["name", "essay", "a", "b", "c"], ["ana", "Words. " * 40, 1, 0, 1]])) is None
    assert recognise(saved([["name", "prompt", "essay", "score"], ["ana", "Pets", "I like cats.", 1]])) is None


def test_the_sample_is_what_its_script_writes_and_its_students_learn_and_forget(tmp_path):
    make_sample.main(again := tmp_path / "sample.gz")
    assert gzip.decompress(again.read_bytes()) == gzip.decompress(make_sample.SAMPLE.read_bytes())
    rows = read_practice(make_sample.SAMPLE).rows
    curve = rows["right"].groupby(rows.groupby(["student", "skill"]).cumcount()).mean()
    test = rows[rows["unit"] == "Posttest"]
    recall = test["right"].groupby(test["student"].str[-2:].astype(int) % 3).mean()
    assert curve[3] > curve[0] + 0.3
    assert recall[0] > recall[2] + 0.1


def test_a_real_export_has_its_published_counts_and_is_predicted_for_new_people(real_data):
    rows = read_practice(real_data / "stats_cloze" / "transactions.txt.gz").rows
    assert rows[["student", "problem", "skill", "unit"]].nunique().tolist() == [358, 72, 18, 2]
    assert (len(rows), rows["right"].count(), (rows["right"] == 0).sum()) == (43_676, 41_301, 18_754)
    log, fold = Log.from_columns(rows), np.array(rows["student"].map(lambda name: derive_seed(0, name) % 5))
    val = (fold == 1) & log.answered
    published, full = (KnowledgeModel.fit(log, fold > 1, terms=terms) for terms in ("published", "full"))
    scores = [roc_auc_score(log.outcome[val], model.chances(log, val)) for model in (published, full)]
    assert 0.85 < scores[0] < scores[1]
    assert scores[1] > 0.86
