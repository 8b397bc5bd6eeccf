import pytest

from swim.core.rubric import Scale
from swim.core.spelling import loose_name, person_key, snake_case
from swim.tables.cells import is_spreadsheet_error, parse_score

HALVES = Scale(1, 4, 0.5)
CEFR = Scale(1, 3, labels=("A2", "B1", "B1+"))


@pytest.mark.parametrize(
    ("cell", "score"),
    [("3", 3), (" 3.0 ", 3), ("2,5", 2.5), ("2½", 2.5), ("3/4", 3), ("\uff13", 3), ("", None), ("NA", None)],
)
def test_scores_as_people_type_them(cell, score):
    assert repr(parse_score(cell, HALVES)) == repr(score)


def test_named_levels_keep_their_plus():
    assert [parse_score(cell, CEFR) for cell in ("a2", "B1 ", "b1+", "2")] == [1, 2, 3, 2]


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("5", "not on the scale"), ("2.25", "not on the scale"), ("3/5", "not a number"), ("inf", "not a number")],
)
def test_a_bad_score_is_quoted_with_the_scale(cell, problem):
    with pytest.raises(ValueError, match=f"'{cell}' is {problem} .* 1 to 4 in steps of 0.5"):
        parse_score(cell, HALVES)


def test_names():
    assert {snake_case(name) for name in ("Word Choice", " word-choice", "WordChoice")} == {"word_choice"}
    assert snake_case("Cohe\u0301sion") == "cohésion"
    assert loose_name("EssayID") == loose_name("essay_id ") == "essayid"


def test_spreadsheet_errors_in_any_language():
    errors = "#DIV/0! #N/A #NAME? #SPILL! #¡DIV/0! #¿NOMBRE? #WERT! #NV #N/D! #ДЕЛ/0! #DĚLENÍ_NULOU! Err:502 #####"
    assert [cell for cell in errors.split() if not is_spreadsheet_error(f" {cell} ")] == []
    assert not any(map(is_spreadsheet_error, ["", "#", "#12", "#A12", "#winning", "#1 is my dog!", "3", "N/A", "Why?"]))


def test_one_person_has_one_key():
    assert len(set(map(person_key, ["Al Smith, Jr.", "al smith jr", " AL  SMITH JR. ", "Al-Smith,Jr"]))) == 1
    assert person_key("O\u2019Brien") == person_key("OBrien")
    assert person_key("17.0") == person_key("17")
    people = ["Al Smith", "Al Smith Jr", "Al Smith Sr", "1-12", "11-2", "112", "李明", "李朋", "?", "??", ""]
    assert len(set(map(person_key, people))) == len(people)
