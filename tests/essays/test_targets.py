from collections import Counter

import pytest

from swim import Rubric, Scale, Task, UserError
from swim.domains.essays.profiles import ProfileBook, RealProfile
from swim.domains.essays.targets import Planner

TRAITS = {"ideas": Scale(1, 4, 0.5), "word_choice": Scale(1, 4), "level": Scale(0, 2, labels=("A2", "B1", "B2"))}
RUBRIC = Rubric({"3": Task("Argue.", TRAITS), "7": Task("Tell.", {"ideas": Scale(1, 4)})})
REAL = [(1, 1, 0)] * 6 + [(4, 4, 2)] * 3 + [(4, 3, 1)]
PLANNER = Planner(
    RUBRIC,
    ProfileBook(
        {
            "3": [RealProfile(dict(zip(TRAITS, scores, strict=True)), 50) for scores in REAL],
            "7": [RealProfile({"ideas": 2}, 50)] * 10,
        }
    ),
)


def shares(targets):
    counts = Counter(tuple(target.scores.values()) for target in targets)
    return {scores: count / len(targets) for scores, count in counts.items()}


def test_a_cohort_follows_the_joint_distribution():
    assert shares(PLANNER.plan(task=3, n=2000)) == pytest.approx(
        {(1, 1, 0): 0.6, (4, 4, 2): 0.3, (4, 3, 1): 0.1}, abs=0.03
    )
    assert shares(PLANNER.plan(n=2000))[2,] == pytest.approx(0.5, abs=0.03)
    assert PLANNER.plan(n=20) == PLANNER.plan(n=30)[:20] != PLANNER.plan(n=20, seed=1)


def test_open_traits_come_together_from_matching_essays():
    targets = PLANNER.plan("ideas=4", task="3", n=1000)
    assert shares(targets) == pytest.approx({(4, 4, 2): 0.75, (4, 3, 1): 0.25}, abs=0.04)
    assert {(target.filled, target.real_essays) for target in targets} == {(("word_choice", "level"), 4)}


def test_blanks_in_real_essays_are_filled_from_others():
    book = ProfileBook({"3": [RealProfile({"ideas": 4, "level": 2}, 9), RealProfile({"word_choice": 3}, 9)]})
    assert shares(Planner(RUBRIC, book).plan("ideas=4", task=3, n=5)) == {(4, 3, 2): 1}


@pytest.mark.parametrize(
    "profile", ["ideas=3.5,level=B1", " Ideas = 3,5; LEVEL = b1,", "ideas=3,5,level=B1", {"ideas": 3.5, "level": "B1"}]
)
def test_a_profile_that_nobody_had_is_filled_from_the_closest(profile):
    (target,) = PLANNER.plan(profile, task="3")
    assert (target.scores, target.real_essays) == ({"ideas": 3.5, "word_choice": 3, "level": 1}, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profile": "ideas=4"}, "several tasks"),
        ({"task": 2}, "no task 2.*3, 7"),
        ({"task": 7, "profile": "level=B1"}, r"'level'.*ideas \(1 to 4\)"),
        ({"task": 7, "profile": "ideas=3.5"}, "ideas: '3.5' is not on the scale"),
        ({"task": 7, "profile": "ideas"}, "TRAIT=SCORE"),
        ({"task": 7, "profile": "ideas=1,Ideas=2"}, "twice"),
        ({"task_text": "Describe."}, "whose traits"),
        ({"task": 7, "passage": "Once."}, "--task-text"),
        ({"n": 0}, "-n must be"),
        ({"n": 10**9}, "20,000"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(UserError, match=message):
        PLANNER.plan(**options)


def test_a_table_of_profiles(tmp_path):
    table = tmp_path / "profiles.csv"
    table.write_text("ID;Task;Ideas;Word Choice;levle\n007;3;4;3;B2\n008;7;1;;\n")
    with pytest.warns(UserWarning, match="not used: 'levle'"):
        targets = PLANNER.plan(profiles=table, n=2)
    assert [(t.source, t.task, tuple(t.scores.values())) for t in targets] == [
        *[("007", "3", (4, 3, 1))] * 2,
        *[("008", "7", (1,))] * 2,
    ]
    for text, message in {
        "task,ideas\n3,9": "row 2, column 'ideas': '9'",
        "task,ideas\n1,2": "row 2, column 'task': '1'",
        "task,level\n7,B1": "task 7 has no such trait",
        "task,marks\n7,1": "no column named after a trait",
    }.items():
        table.write_text(text)
        with pytest.raises(UserError, match=message):
            PLANNER.plan(profiles=table)
