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


def planned(essays, lengths, target, **options):
    prompter = EssayPrompter(plan_length=True, **options)
    prompter.fit(essays, lengths)
    return {prompter.planned_length(target, RUBRIC, Random(seed)) for seed in range(50)}


@pytest.mark.parametrize(("spread", "expected"), [(1, {16, 36, 64}), (0.5, {25, 36, 49}), (0, {36})])
def test_lengths_vary_as_those_of_real_essays_with_the_profile(spread, expected):
    essays = [essay(overall=3)] * 21 + [essay(overall=11)] * 21
    lengths = [16, 36, 64] * 7 + [200, 300, 400] * 7
    assert planned(essays, lengths, essay(overall=3), length_spread=spread) == expected


def test_an_unseen_profile_gets_the_length_of_the_trait_that_decides_it():
    profiles = [(2, 1), (2, 3), (7, 1), (7, 6), (12, 3), (12, 6)] * 100
    essays = [essay(overall=overall, word_choice=choice) for overall, choice in profiles]
    lengths = [overall**2 for overall, _ in profiles]
    assert planned(essays, lengths, essay(overall=12, word_choice=1)) == {144}


def test_par_is_equation_2_over_the_traits_of_the_target():
    predicted = {"overall": 8, "word_choice": 6}
    assert par(predicted, essay(overall=12, word_choice=5), RUBRIC) == pytest.approx((0.6 + 0.8) / 2)
    assert par(predicted, essay(overall=2), RUBRIC) == pytest.approx(0.4)
