import pytest

from swim.core.cells import loose_name, parse_score, snake_case
from swim.core.rubric import Scale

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
