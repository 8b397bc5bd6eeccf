"""Episode, Subject, Agent and Env."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swim
from swim import Env, Episode, FunctionAgent, Record, Rubric, Subject, Turn, UserError
from swim.core.agent import turn_seed

SUMS = [Episode(problem=f"{n} + 1", key=str(n + 1)) for n in range(3)]
GUESSER = FunctionAgent(lambda episode: episode.guidance or str(Random(turn_seed(episode)).randrange(4)), "student")


@given(st.text(), st.text(), st.text())
def test_a_record_is_the_episode_of_its_answer_guidance_and_target(answer, guidance, target):
    plain = Record(problem="p", answer=answer)
    assert vars(plain) == vars(Episode(problem="p", text=answer))
    guided = vars(plain.corrected(target).advised(guidance))
    assert vars(Record(problem="p", answer=answer, guidance=guidance, target=target)) == guided
    assert vars(replace(plain, guidance=guidance, target=target)) == guided
    episode = Episode(**guided)
    assert (episode.answer, episode.guidance, episode.target) == (answer, guidance, target)


def test_a_subject_renders_any_number_of_turns():
    episode = SUMS[0].then(*(Turn(("student", "tutor")[n % 2], str(n)) for n in range(4)))
    chat = [(message["role"], message["content"]) for message in Subject().messages(episode, Rubric({}))]
    assert chat[1:] == [("user", "0 + 1"), ("assistant", "0"), ("user", "1"), ("assistant", "2"), ("user", "3")]


def test_two_tutors_meet_the_same_student_with_the_same_luck():
    def play(tutor):
        env = Env(Subject(), GUESSER, SUMS)
        first = env.reset(range(60))
        env.step(FunctionAgent(tutor).act(first))
        return first, env.grades()

    (before, silent), (same, told) = play(lambda episode: ""), play(lambda episode: episode.key)
    assert before == same and len({episode.answer for episode in before}) == 4
    assert told == [1] * 60 and 5 < sum(silent) < 25
    assert play(lambda episode: "")[1] == silent


def test_mistakes_with_an_env_are_explained():
    env = Env(Subject(), GUESSER, SUMS)
    episodes = env.reset([0, 1])
    with pytest.raises(UserError, match="each of the 2 episodes, not 1"):
        env.step(["Try again."])
    with pytest.raises(UserError, match="must return text, and not NoneType"):
        FunctionAgent(lambda episode: None).act(episodes)


def test_an_answer_is_not_graded_0_for_want_of_a_key():
    env = Env(Subject(), FunctionAgent(lambda episode: "2", "student"), [Episode(problem="1 + 1")])
    env.reset([0])
    with pytest.raises(UserError, match="has no key"):
        env.grades()


def test_a_tutor_meets_an_essay_writer(tiny_chain):
    writer = swim.load(tiny_chain.grpo)
    env = Env(writer.subject, writer, [writer.episode({"ideas": 1}, "recess")])
    drafts = env.reset([7])
    (advised,), grades = env.step(["Give a reason."]), env.grades()
    (scores,) = swim.load(tiny_chain.verifier).expected([Episode("0", "recess", text=advised.turns[2].text)])
    assert grades == pytest.approx([sum((score - 1) / 3 for score in scores.values()) / 3])
    assert env.reset([7]) == drafts
    assert env.step(["Mind your spelling, and write a great deal more."])[0].turns[2] != advised.turns[2]


def test_a_run_of_another_kind_is_named_as_such(tiny_chain):
    with pytest.raises(UserError, match=r"holds a model that writes essays\. Name a run that holds simulated students"):
        swim.StudentSimulator.load(tiny_chain.sft)
