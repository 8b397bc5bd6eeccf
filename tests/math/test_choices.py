from collections import Counter, defaultdict
from random import Random
from statistics import fmean

import pytest

import swim
from swim.domains.math.answers import value


def best_blind_rule(data, field, counted):
    """How often the best of several rules that see only the choices finds that field of a test record."""
    keys, answers = (Counter(getattr(r, name) for r in data.records("train")) for name in ("key", "answer"))
    offered = Counter((r.problem, choice) for r in data.records() for choice in r.choices)
    rules = [
        lambda r, choice: keys[choice],
        lambda r, choice: answers[choice],
        lambda r, choice: offered[r.problem, choice],
        lambda r, choice: len(choice),
        lambda r, choice: "/" in choice,
        lambda r, choice: value(choice),
        lambda r, choice: value(choice).denominator,
        lambda r, choice: sum(abs(value(choice) - value(other)) for other in r.choices),
    ]
    records = [record for record in data.records("test") if counted(record)]
    return max(
        fmean(pick(r.choices, key=lambda choice: rule(r, choice)) == getattr(r, field) for r in records)
        for rule in rules
        for pick in (min, max)
    )


@pytest.mark.parametrize("real", [False, True])
def test_no_rule_that_ignores_the_problem_finds_the_key_or_a_wrong_answer(request, real):
    path = request.getfixturevalue("real_data") / "math" / "pks_probability" if real else None
    shared, published = (
        swim.MathDataModule(path=path, students=40, pool_size=80, choices=way) for way in ("shared", "with_answer")
    )
    assert best_blind_rule(published, "key", lambda r: True) > 0.6
    for guided in (False, True):
        assert best_blind_rule(shared, "key", lambda r, guided=guided: r.guided == guided) < 0.4
    assert best_blind_rule(shared, "answer", lambda r: r.answer != r.key and not r.guided) < 0.25
    assert all(record.key in record.choices for record in shared.records())


def test_problems_with_different_keys_have_the_same_choices():
    data = swim.MathDataModule(held_out_problems=0.5)
    keys = defaultdict(set)
    for record in data.records():
        keys[frozenset(record.choices)].add(record.key)
    assert fmean(map(len, keys.values())) > 3.5


def test_held_out_answers_change_nobodys_choices(read):
    def records(held_out_answer):
        rng, rows = Random(0), []
        for student in range(12):
            for place, n in enumerate(rng.sample(range(10), 10)):
                answer = n + rng.choice([0, 0, 10, 20])
                rows.append([student, f"Problem {'abcdefghij'[n]}", n, answer if place < 7 else held_out_answer(n)])
        data = read("student,problem,key,answer", rows, students=12)
        return {record.id: record.choices for record in data.records() if not record.guided}

    assert records(lambda n: n) == records(lambda n: f"{2 * n}/2") == records(lambda n: 999)


def test_an_answer_that_is_not_among_the_choices_has_no_likelihood(read):
    rows = [[student, f"Problem {n}", n, n] for student in "abc" for n in range(10)]
    rows[9][-1] = 999
    data = read("student,problem,key,answer", rows, students=["a"])
    measured = {r.answer: data.prompter.measures_likelihood(r) for r in data.records("test") if not r.guided}
    assert measured == {"8": True, "999": False}


def test_a_problem_that_only_held_out_answers_reach_is_answered_freely(read):
    data = read("student,problem,key,answer", [[s, f"Problem {n}", n, n] for s in "ab" for n in range(10)], students=2)
    assert {(record.split, bool(record.choices)) for record in data.records()} == {
        ("train", True),
        ("val", False),
        ("test", False),
    }
