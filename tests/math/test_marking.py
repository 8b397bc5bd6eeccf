import pytest

COLUMNS = "student,problem,key,answer"


@pytest.mark.parametrize(
    ("problem", "key", "right", "wrong"),
    [
        (
            "How long?",
            "1.5",
            ["1,5", "1,50", "3/2", "6/4", "1 1/2", "1½", "150%", r"\frac{3}{2}"],
            ["11/2", "15", "1/0"],
        ),
        ("How long?", "1,5", ["1.5", "1,50", "3/2"], ["1,05"]),
        ("How likely?", "3/4", ["0.75", "0,75", "¾", "75 %", "³⁄₄"], ["75", "4/3", "0.7"]),  # noqa: RUF001
        ("How cold?", "-2.5", ["-2,5", "-2 1/2", "-5/2", "-2½"], ["-1.5", "2 1/2"]),
        ("How much?", "1/3", ["2/6"], ["0.33"]),
        ("How many?", "1234", ["1,234", "1,234.0", "1.234,0"], ["1,2340"]),
        ("How heavy?", "1.234", ["1,234"], ["1234"]),
        ("How many?", "102", [], ["10²"]),
        ("Simplify 4/8.", "1/2", ["½"], ["2/4", "4/8"]),
        ("Kürze 2/4.", "1/2", [], ["2/4"]),
        ("What is 12/4?", "3", ["3,0"], ["12/4"]),
        ("Write 35% as a decimal.", "0.35", ["0,35"], ["35%", "7/20"]),
        ("Write 0.5 as a fraction.", "1/2", ["2/4"], ["0,5", "50%"]),
        ("Write 3/2 as a mixed number.", "1 1/2", ["1½"], ["3/2", "1.5"]),
        ("How likely? Answer as a decimal or a fraction.", "0.25", ["1/4"], ["25%"]),
        ("Write a half with the denominator 4.", "2/4", [], ["1/2", "0.5"]),
        ("What percentage is left?", "75", ["75%"], ["0.75"]),
        ("Solve for x.", "1, 2", ["1,2"], ["2,1"]),
    ],
)
def test_other_forms_of_the_key_are_right_unless_the_problem_asks_for_one(read, problem, key, right, wrong):
    data = read(COLUMNS, [[answer, problem, key, answer] for answer in right + wrong])
    expected = [False] * len(right) + [True] * len(wrong)
    assert [data.prompter.is_wrong(record) for record in data.found.records] == expected


@pytest.mark.parametrize(("other", "meant"), [("2,5", "1.234"), ("2.5", "1234")])
def test_a_key_that_could_be_thousands_follows_the_rest_of_its_file(read, other, meant):
    data = read(COLUMNS, [["a", "How much?", "1,234", "7"], ["a", "How far?", other, other]])
    assert data.found.records[0].key == meant


def test_the_tables_own_verdict_comes_first(read):
    rows = [["a", "Half?", "1/2", *cells] for cells in (["2/4", 0], ["0.49", 1], ["3/6", "#DIV/0!"])]
    data = read(f"{COLUMNS},correct", rows)
    assert [data.prompter.is_wrong(record) for record in data.found.records] == [True, False, False]


def test_a_simulated_answer_is_marked_as_a_students_is(read):
    data = read(COLUMNS, [["a", "How long?", "1.5", "3/2"], ["b", "How long?", "1.5", "2,5"]])
    right, wrong = data.found.records
    assert data.judge([right, right, wrong, wrong], ["1 1/2", "2.5", "2,50", "1.5"]) == [1, 0, 1, 0]


@pytest.mark.parametrize("error", ["#DIV/0!", "#NAME?", "#WERT!", "Err:502"])
def test_a_spreadsheet_error_is_neither_an_answer_nor_a_key(read, error):
    found = read(COLUMNS, [["a", "One?", 1, error], ["a", "Two?", error, 2], ["a", "Three?", 3, 3]]).found
    assert [record.problem for record in found.records] == ["Three?"]
    assert [row.reason for row in found.left_out] == [
        f"its {part} is a spreadsheet error" for part in ("answer", "key")
    ]
