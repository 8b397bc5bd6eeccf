"""Trials with a programmed student, whose true outcomes are known."""

import json
import time
from collections import Counter
from functools import partial
from random import Random

import pytest
from scipy import stats

import swim
from swim import Agent, ChatTutor, Env, Episode, FunctionAgent, Remark, Subject, Turn, UserError
from swim.core.agent import turn_seed
from swim.core.runs import read_json, read_jsonl
from swim.tutoring.lessons import open_lessons, teach
from swim.tutoring.outcomes import lesson_row, summarise
from tests.chat_server import chat_server, completion

pytestmark = pytest.mark.filterwarnings("ignore::swim.core.errors.Remark")

SUMS = [
    Episode(student=f"s{student}", problem=f"{n} + 100", key=str(n + 100), profile="likes otters")
    for student in range(12)
    for n in range(10)
]
CHANCES = {"": 0.1, "hint": 0.5}


def answer(episode):
    chance = 1 if episode.key in episode.guidance else CHANCES.get(episode.guidance, 0.1)
    return episode.key if Random(turn_seed(episode)).random() < chance else "0"


STUDENT = FunctionAgent(answer, "student")


def hint(conversation):
    return "hint"


@pytest.fixture(autouse=True)
def in_a_folder_and_without_pauses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("swim.tutoring.journal.PAUSES", (0, 0))


def run(tutors, students=24, student=STUDENT, **options):
    return swim.trial(student, tutors, students, problems=SUMS, **options)


def test_figures_are_those_of_the_programmed_chances():
    result = run({"hint": hint}, 600, turns=2)
    metrics = result.metrics
    assert metrics == read_json(result.path / "metrics.json")
    assert result.rows == read_jsonl(result.path / "predictions.jsonl")
    truths = {"hint/outcome": 0.75, "silent/outcome": 0.19, "hint_over_silent/outcome": 0.56, "hint/turns": 1.5}
    for name, truth in truths.items():
        assert metrics[f"{name}_low"] < truth < metrics[f"{name}_high"] < truth + 0.1
    assert metrics["silent_over_hint/outcome_high"] == pytest.approx(-metrics["hint_over_silent/outcome_low"])
    assert [metrics[f"tells/{name}"] for name in ("outcome", "turns", "states_answer", "states_answer_low")] == [1] * 4
    assert (metrics["hint/states_answer"], metrics["lessons"], metrics["students"]) == (0, 600, 12)
    assert "hint over tells" in str(result) and "tells helps more" in str(result)


def test_an_interval_is_that_of_a_paired_test_on_the_students_means():
    result = run({"hint": hint}, 60)
    totals = {tutor: Counter() for tutor in ("hint", "silent", "tells")}
    for row in result.rows:
        totals[row["tutor"]][row["student"]] += row["outcome"] / 5
    low, high = stats.ttest_rel([*totals["hint"].values()], [*totals["silent"].values()]).confidence_interval()
    assert [result.metrics[f"hint_over_silent/outcome_{end}"] for end in ("low", "high")] == pytest.approx([low, high])


def coverage(student, make_tutors, trials=200):
    covered = 0
    for seed in range(trials):
        env = Env(Subject(), student(seed), SUMS)
        opened = open_lessons(env, 48, seed)
        tutors = {name: FunctionAgent(tutor) for name, tutor in make_tutors(seed).items()}
        rows = [
            lesson_row(name, e, env.subject) for name, tutor in tutors.items() for e in teach(env, tutor, opened, 1)
        ]
        metrics = summarise(rows)
        covered += metrics["a_over_b/outcome_low"] <= 0 <= metrics["a_over_b/outcome_high"]
    return covered / trials


def test_a_random_tutor_against_itself_is_found_no_different_95_times_in_100():
    rng = Random(0)
    same = dict.fromkeys("ab", lambda episode: rng.choice(["", "hint", episode.key]))
    assert 0.93 <= coverage(lambda seed: STUDENT, lambda seed: same) <= 0.98


def test_so_are_two_tutors_who_each_suit_half_of_all_students():
    def student(seed):
        return FunctionAgent(
            lambda e: e.key if e.guidance == Random(f"{seed} {e.student}").choice("ab") else "0", "student"
        )

    assert 0.9 <= coverage(student, lambda seed: {"a": lambda e: "a", "b": lambda e: "b"}) <= 0.99


def test_two_copies_of_a_tutor_tie_even_if_the_students_answers_depend_on_the_batch():
    rng, asked = Random(0), []

    def unsteady(episode):
        asked.append((episode.id, episode.seed, episode.turns))
        return rng.choice([episode.key, "0", "1"])

    result = run({"a": hint, "b": hint}, student=FunctionAgent(unsteady, "student"))
    assert [result.metrics[f"a_over_b/outcome{end}"] for end in ("", "_low", "_high")] == [0, 0, 0]
    assert len(asked) == len(set(asked)) and 0 < result.metrics["a/outcome"] < 1


def test_a_function_is_given_the_conversation_and_all_tutors_the_same_mistakes():
    seen = []
    result = run({"mine": lambda conversation: seen.append(conversation) or "Again."})
    last = seen[-1]
    assert [message["role"] for message in last] == ["system", "user", "assistant", "user", "assistant", "user"]
    assert last.problem in last[0]["content"] and last[-2:] == last[2:4] == json.loads(json.dumps(last))[2:4]
    assert int(last.key) == int(last.problem.split()[0]) + 100
    openings = Counter((r["lesson"], r["student"], r["problem"], r["transcript"][0]["text"]) for r in result.rows)
    assert set(openings.values()) == {3} and {first for *_, first in openings} == {"0"}


def test_a_busy_endpoint_is_asked_again_and_gives_the_figures_of_a_healthy_one():
    tries = Counter()

    def busy(body):
        tries[body["seed"]] += 1
        if tries[body["seed"]] == 1 and len(tries) == 1:
            time.sleep(1)
        return (429, {}) if tries[body["seed"]] == 1 else "hint"

    with chat_server(busy) as server:
        metrics = run({"api": ChatTutor(server.url, "m", timeout=0.5), "hint": hint}).metrics
    assert metrics["api/retries"] == len(server.requests) - len(tries) >= len(tries) > 24
    assert (metrics["api_over_hint/outcome_high"], metrics["api/failed"], metrics["hint/retries"]) == (0, 0, 0)


def test_a_call_that_keeps_failing_is_left_out_and_can_be_made_up():
    down = {"3 + 100"}

    def flaky(body):
        return (503, {}) if body["messages"][0]["content"].splitlines()[-1] in down else "hint"

    with chat_server(flaky) as server:
        tutors = {"api": ChatTutor(server.url, "m", retries=1), "hint": hint}
        with pytest.warns(Remark, match="lessons of api are left out.*503"):
            first = run(tutors, 60, run_dir="trial")
        lost = [row for row in first.rows if row["fault"]]
        assert first.metrics["api/failed"] == first.metrics["api/retries"] == len(lost) > 0
        assert {(row["problem"], row["outcome"], len(row["transcript"])) for row in lost} == {("3 + 100", None, 1)}
        assert first.metrics["api_over_hint/outcome"] == 0
        down.clear()
        server.requests.clear()
        again = run(tutors, 60, run_dir="trial").metrics
    assert {body["messages"][0]["content"].splitlines()[-1] for body in server.requests} == {"3 + 100"}
    assert (again["api/failed"], again["api/retries"], again["api/outcome"]) == (0, len(lost), again["hint/outcome"])


def test_a_functions_timeout_is_retried_too_but_not_its_bug():
    class RateLimitError(Exception):
        pass

    errors = [TimeoutError(), RateLimitError()]

    def slow(conversation):
        if errors:
            raise errors.pop()
        return "hint"

    metrics = run({"slow": slow, "hint": hint}).metrics
    assert (metrics["slow/retries"], metrics["slow/failed"], metrics["slow_over_hint/outcome"]) == (2, 0, 0)
    errors += [TimeoutError()] * 3
    assert run({"slow": slow}).metrics["slow/failed"] == 1
    errors += [TimeoutError()] * 9
    with pytest.raises(UserError, match="3 calls in a row to a tutor failed: TimeoutError"):
        run({"slow": slow})
    with pytest.raises(ZeroDivisionError):
        run({"buggy": lambda conversation: 1 / 0})


def test_declining_is_a_message_but_an_empty_reply_is_no_silence():
    words = "I can't help you with that. What do you think?"
    with chat_server(lambda body: words if body["model"] == "firm" else completion("", "length")) as server:
        assert run({"firm": ChatTutor(server.url, "firm")}).rows[0]["transcript"][1]["text"] == words
        with pytest.raises(UserError, match="Every lesson of mute failed: 24 refused: the token limit"):
            run({"mute": ChatTutor(server.url, "mute")})


def test_an_interrupted_trial_resumes_without_a_call_twice(tmp_path):
    calls, stops = [], [30]

    def paid(conversation):
        if len(calls) in stops:
            stops.clear()
            raise KeyboardInterrupt
        calls.append(conversation.seed)
        return "hint"

    with chat_server(lambda body: (401, {}) if len(server.requests) == 10 else "hint") as server:
        tutors = {"api": ChatTutor(server.url, "m", concurrency=1), "paid": paid}
        with pytest.raises(UserError, match="SWIM_API_KEY"):
            run(tutors)
        with pytest.raises(KeyboardInterrupt):
            run(tutors)
        (folder,) = (tmp_path / "runs").iterdir()
        with (folder / "private" / "turns.jsonl").open("a") as journal:
            journal.write('{"turns": {"cut sh')
        resumed = run(tutors)
        assert resumed.path == folder
        assert len(server.requests) - 1 == len(calls) == len(set(calls)) == 24 * resumed.metrics["paid/turns"]
        fresh = run(tutors)
    assert fresh.path != folder and fresh.rows == resumed.rows
    assert len(server.requests) - 1 == len(calls) == 2 * len(set(calls))


def test_turns_of_other_problems_are_not_used_again_and_no_run_is_overwritten(tmp_path):
    def echo(conversation):
        return conversation.problem

    with pytest.raises(ZeroDivisionError):
        run({"echo": echo, "bug": lambda conversation: 1 / 0}, run_dir="trial")
    others = [Episode(student=e.student, problem=f"Now {e.problem}", key=e.key) for e in SUMS]
    result = swim.trial(STUDENT, {"echo": echo}, 24, problems=others, run_dir="trial")
    assert all(row["transcript"][1]["text"] == row["problem"] for row in result.rows[:24])
    with pytest.raises(UserError, match="holds a trial that differs in problems"):
        run({"echo": echo}, run_dir="trial")
    (tmp_path / "config.yaml").write_text("mine: 1")
    with pytest.raises(UserError, match="would overwrite"):
        run({}, run_dir=tmp_path)


def says(message, conversation):
    return message


@pytest.mark.parametrize("tutor", [lambda text: lambda conversation: text, lambda text: partial(says, text)])
def test_a_tutor_with_another_prompt_is_another_tutor(tutor):
    assert run({"mine": tutor("hint")}, run_dir="trial") == run({"mine": tutor("hint")}, run_dir="trial")
    with pytest.raises(UserError, match=r"differs in tutors\.mine\.source"):
        run({"mine": tutor("Again.")}, run_dir="trial")


@pytest.mark.parametrize("asked", [False, True])
def test_an_endpoint_gets_the_profile_and_the_key_only_on_request(asked):
    with chat_server(lambda body: "hint") as server:
        run({"api": ChatTutor(server.url, "m", system="Be kind.", show_key=asked, show_profile=asked)})
    sent = json.dumps(server.requests)
    assert ("otters" in sent, "right answer" in sent, "s11" in sent) == (asked, asked, False)
    assert server.requests[0]["messages"][0]["content"].startswith("Be kind.\n\n")


def test_one_hosts_key_does_not_go_to_another(monkeypatch):
    monkeypatch.setenv("SWIM_API_KEY", "first")
    monkeypatch.setenv("SWIM_API_KEY_OLD", "second")
    with chat_server(lambda body: "hint") as one, chat_server(lambda body: "hint") as two:
        other_host = two.url.replace("127.0.0.1", "localhost")
        with pytest.raises(UserError, match="would go to both"):
            run({"a": ChatTutor(one.url, "m"), "b": ChatTutor(other_host, "m")})
        run({"a": ChatTutor(one.url, "m"), "b": ChatTutor(two.url, "m", key_name="OLD")}, 2)
    assert [server.headers[0]["Authorization"] for server in (one, two)] == ["Bearer first", "Bearer second"]


class Forgetful(Agent):
    def act(self, episodes):
        return [Turn("tutor", "hint")]


@pytest.mark.parametrize(
    ("tutors", "options", "message"),
    [
        ([hint], {}, "Give each tutor a name"),
        ({"silent": hint}, {}, "takes part in every trial"),
        ({"a/b": hint}, {}, "cannot name a tutor"),
        ({"a_over_b": hint}, {}, "cannot name a tutor"),
        ({"a": STUDENT}, {}, "is a FunctionAgent"),
        ({"a": "absent.yaml"}, {}, "absent.yaml does not describe a tutor"),
        ({"a": "absent:tutor"}, {}, "Cannot import"),
        ({"a": "runs/absent"}, {}, "is not a run's folder"),
        ({"a": lambda conversation: None}, {}, "must return text"),
        ({"a": Forgetful()}, {}, "for each episode"),
        ({}, {"turns": 0}, "at least 1"),
        ({}, {"student": FunctionAgent(lambda episode: episode.key, "student")}, "nothing to tutor"),
    ],
)
def test_mistakes_are_explained(tutors, options, message):
    with pytest.raises(UserError, match=message):
        run(tutors, **options)
