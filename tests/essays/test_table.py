import csv
import json
from collections import Counter
from random import Random

import pytest
from sklearn.metrics import cohen_kappa_score

from swim.core.errors import UserError
from swim.domains.essays.spreadsheet.data import PracticeDataModule, TableDataModule
from swim.runs.migrations import config_of_format_1

IDEAS = "traits: {ideas: {min: 1, max: 4, step: 0.5}}\n"


@pytest.fixture
def load(tmp_path):
    def load(rows, rubric=IDEAS, delimiter=",", encoding="utf-8"):
        (tmp_path / "rubric.yaml").write_text(rubric, encoding="utf-8")
        with (tmp_path / "essays.csv").open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(rows)
        return TableDataModule(path=tmp_path / "essays.csv")

    return load


def test_the_practice_corpus_and_its_split_do_not_change():
    data = PracticeDataModule()
    assert Counter(example.split for example in data.corpus.examples) == {"train": 288, "val": 96, "test": 96}
    assert data.fingerprint == "107083fa7bba6349"


@pytest.mark.parametrize(("delimiter", "encoding"), [(";", "cp1252"), (",", "utf-8-sig"), ("\t", "utf-16")])
def test_a_table_as_excel_saves_it_equals_the_clean_one(load, delimiter, encoding):
    rows = [[f"“Café” number {n}.\nThe end.", str(1 + n % 7 / 2)] for n in range(20)]
    clean = load([["text", "ideas"], *rows]).corpus.examples
    saved = [row for text, score in rows for row in ([text.replace("\n", "\r\n"), score.replace(".", ",")], [])]
    assert load([["Year 7"], [], [" TEXT", "Ideas "], *saved], IDEAS, delimiter, encoding).corpus.examples == clean
    assert (clean[1].id, clean[1].task, clean[1].text, clean[1].scores) == ("2", "1", rows[1][0], {"ideas": 1.5})


def test_blanks_ids_and_traits_by_task(load):
    rubric = "traits: {ideas: {min: 1, max: 4}, level: {levels: [A2, B1]}}\ntasks: {a: {}, b: {traits: [level]}, c: {}}"
    corpus = load(
        [
            ["id", "task", "text", "ideas", "level"],
            ["007", "A", "One", "2", "b1"],
            ["1E5", "a", "Two", "NA", "A2"],
            ["7", "b", "Three", "3", "A2"],
            ["8", "a", "", "3", ""],
            ["9", "a", "Five", "", ""],
            ["007", "a", "One", "2", "B1"],
            ["10", "a", "#NAME?", "3", ""],
        ],
        rubric,
    ).corpus
    assert {e.id: e.scores for e in corpus.examples} == {
        "007": {"ideas": 2, "level": 2},
        "1E5": {"level": 1},
        "7": {"level": 1},
    }
    assert [(row.where[-5:], row.reason) for row in corpus.left_out] == [
        ("row 5", "no essay text"),
        ("row 6", "no scores"),
        ("row 8", "no essay text, only #NAME?"),
        ("row 7", "repeats an earlier row's essay and scores"),
    ]
    assert list(corpus.rubric.tasks) == ["a", "b"]
    assert corpus.notes[:2] == [
        "'NA' in column 'ideas' is taken as not scored (row 3).",
        "Task b has no trait ideas, so its scores are not used (row 4).",
    ]


def test_two_raters(load):
    rng = Random(0)
    pairs = [(1, 2), (2, 4), *((first := rng.randint(1, 3), first + rng.randint(0, 1)) for _ in range(40))]
    rows = [["text", "a", "b"], *([f"Essay {n}", *pair] for n, pair in enumerate(pairs)), ["Rated once", "", 3]]
    corpus = load(rows, "traits: {ideas: {raters: [a, b], min: 1, max: 4}}").corpus
    assert [corpus.examples[n].scores["ideas"] for n in (0, 1, -1)] == [2, 3, 3]
    assert corpus.rater_scores["2"] == ({"ideas": 2}, {"ideas": 4})
    kappa = cohen_kappa_score(*zip(*pairs, strict=True), weights="quadratic")
    assert f"The two raters agree at QWK {kappa:.2f} on 42 essays (ideas {kappa:.2f})." in corpus.notes


def test_students_stay_on_one_side_and_out_of_what_is_stored(load, tmp_path):
    names = [f"Pupil {n % 10}" if n % 3 else f"PUPIL  {n % 10}" for n in range(40)]
    rows = [["Name", "Essay ", "ideas"], *([name, f"Essay {n}", 2] for n, name in enumerate(names))]
    data = load(rows, IDEAS + "columns: {text: essay, id: name, student: name}")
    assert len({(n % 10, example.split) for n, example in enumerate(data.corpus.examples)}) == 10
    assert "pupil" not in repr(data.corpus).lower()
    data.save(tmp_path / "model")
    assert json.loads((tmp_path / "model" / "columns.json").read_text()) == {"text": "Essay", "task": None, "id": None}


def test_the_users_split_is_obeyed_and_its_leaks_are_noted(load):
    rows = [["text", "ideas", "split"], ["Same", 1, "Training"], ["Other", 2, "dev"], ["same.", 3, "TEST"]]
    corpus = load(rows).corpus
    assert [example.split for example in corpus.examples] == ["train", "val", "test"]
    assert "Your split column puts identical essays in more than one split (1 of them)." in corpus.notes


def test_a_split_without_val_gets_one_from_its_train(load):
    data = load([["text", "ideas", "split"], *([f"Essay {n}", 2, "test" if n < 3 else "train"] for n in range(20))])
    assert [example.id for example in data.examples("test")] == ["1", "2", "3"]
    assert (len(data.examples("train")), len(data.examples("val"))) == (14, 3)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["2", "a", "Two", "5", "val"], r"essays.csv, row 3, column 'ideas': '5' is not on the scale"),
        (["2", "a", "Two", "good", "val"], r"essays.csv, row 3, column 'ideas': 'good' is not a number"),
        (["2", "a", "Two", "#¡DIV/0!", "val"], "row 3, column 'ideas': '#¡DIV/0!' is a spreadsheet's error"),
        (["#REF!", "a", "Two", "2", "val"], "row 3, column 'id': '#REF!' is a spreadsheet's error"),
        (["1", "a", "One", "3", "train"], "row 3 scores the essay of row 2 differently"),
        (["1", "a", "Two", "2", "val"], "row 3, column 'id': row 2 has the same id"),
        (["2", "c", "Two", "2", "val"], "row 3, column 'task': 'c' is not one of the tasks"),
        (["2", "", "Two", "2", "val"], "row 3, column 'task': the task is empty"),
        (["2", "a", "Two", "2", "later"], "row 3, column 'split': 'later' is not train, val or test"),
        (["2", "a", "a" * 50_001, "2", "val"], "row 3, column 'text': the essay has 50,001 characters"),
    ],
)
def test_bad_cells_are_named(load, row, message):
    rows = [["id", "task", "text", "ideas", "split"], ["1", "a", "One", "2", "train"], row]
    with pytest.raises(UserError, match=message):
        load(rows, IDEAS + "tasks: {a: {}, b: {}}").read()


def test_a_table_without_scores_or_without_a_column(load):
    with pytest.raises(UserError, match="has no scores"):
        load([["text", "ideas"], ["One", ""]]).read()
    with pytest.raises(UserError, match=r"no column 'ideas'.*Is it 'idea'"):
        load([["text", "idea"], ["One", "2"]]).read()


def test_one_student_spelled_several_ways_stays_on_one_side(load):
    spellings = ("Kid{} Smith, Jr.", "kid{} smith jr", "Kid{} Smith Jr.", "Kid{}  Smith,Jr")
    rows = [[spellings[n // 10].format(n % 10), f"Essay {n}", 2] for n in range(40)]
    corpus = load([["student", "text", "ideas"], *rows]).corpus
    assert len({(n % 10, example.split) for n, example in enumerate(corpus.examples)}) == 10


def test_an_id_that_may_be_a_name_is_replaced(load):
    names = ["Ada", "Li Wu", "okafor_zuri.docx", "MiaLund2", "ivo@school.example", "李明"]
    codes = ["007", "E012X", "0A16FB9C", "essay-4", "9f1c2d3e-aaaa-4bbb-8ccc-0123456789ab"]
    corpus = load([["id", "text", "ideas"], *([i, f"Essay {n}", 2] for n, i in enumerate(names + codes))]).corpus
    assert [example.id for example in corpus.examples] == [f"row {n}" for n in range(2, 8)] + codes


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf", b"\xff\xfe", b" \r\n", b"# later\n", b"---\n", b"{}", b"[]"])
def test_an_empty_rubric_file_is_named(load, tmp_path, content):
    data = load([["text", "ideas"], ["One", 2]])
    (tmp_path / "rubric.yaml").write_bytes(content)
    with pytest.raises(UserError, match=r"rubric\.yaml"):
        data.read()


def test_a_format_1_run_reads_its_table_with_the_ids_that_it_had(tmp_path):
    rows = PracticeDataModule().path.read_text().splitlines()
    named = [
        f"{['ada', 'bea', 'cy', 'dan', 'eve'][n % 5]}_{n},{row.partition(',')[2]}" for n, row in enumerate(rows[1:])
    ]
    (tmp_path / "essays.csv").write_text("\n".join([rows[0], *named]))
    stored = {"path": tmp_path / "essays.csv", "rubric": PracticeDataModule().path.with_name("rubric.yaml")}
    stored = {name: str(path) for name, path in stored.items()} | {"split_shares": None}
    migrated = config_of_format_1({"data": {"class_path": "swim.TableDataModule", "init_args": stored}})
    assert TableDataModule(**migrated["data"]["init_args"]).corpus.examples[0].id == "ada_0"
    assert TableDataModule(**stored).corpus.examples[0].id == "row 2"
