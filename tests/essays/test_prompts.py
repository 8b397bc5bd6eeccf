from random import Random

import pytest

from swim import EssayPrompter, Example, Rubric, Scale, Task
from swim.domains.essays.alignment import par

RUBRIC = Rubric({"1": Task("Why {0}?", {"overall": Scale(2, 12), "word_choice": Scale(1, 6)}, passage="Otters.")})


def essay(text="", **scores):
    return Example("a", "1", "train", text, scores)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "Passage:\nOtters.\n\nAssignment:\nWhy {0}?\n\nScores:\nOverall: 12 (2-12)\nWord Choice: 2 (1-6)"),
        (
            {"order": "profile_first", "passage": False, "levels": "words"},
            "Scores:\nWord Choice: 2 weak\nOverall: 12 excellent\n\nAssignment:\nWhy {0}?",
        ),
    ],
)
def test_layouts(options, expected):
    _, user = EssayPrompter(**options).messages(essay("SECRET", word_choice=2, overall=12), RUBRIC)
    assert user["content"] == expected


def test_lengths_are_drawn_from_the_closest_profiles():
    prompter = EssayPrompter(plan_length=True)
    prompter.fit([essay(overall=3)] * 5 + [essay(overall=11)] * 5, [*range(10, 15), *range(90, 95)])
    drawn = {prompter.planned_length(essay(overall=2), RUBRIC, Random(seed)) for seed in range(50)}
    assert drawn == set(range(10, 15))


def test_par_is_equation_2_over_the_traits_of_the_target():
    predicted = {"overall": 8, "word_choice": 6}
    assert par(predicted, essay(overall=12, word_choice=5), RUBRIC) == pytest.approx((0.6 + 0.8) / 2)
    assert par(predicted, essay(overall=2), RUBRIC) == pytest.approx(0.4)
