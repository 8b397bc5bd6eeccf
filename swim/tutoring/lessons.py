"""A lesson: a student makes a mistake, and a tutor has a few turns to put it right."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from random import Random

from swim.core.agent import Agent
from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.core.subject import Subject
from swim.tutoring.env import Env

PROBLEMS_TRIED = 10


@dataclass(frozen=True)
class Lesson:
    """An episode, with the grades of the student's first and latest answers. One with a `fault` has no outcome."""

    episode: Episode
    first_grade: float
    grade: float
    fault: str = ""

    @property
    def is_open(self) -> bool:
        return self.grade < 1 and not self.fault

    def states_answer(self, subject: Subject) -> bool:
        """Whether any of the tutor's turns did."""
        key, turns = self.episode.key, self.episode.turns
        ends = (end for end, turn in enumerate(turns, 1) if turn.speaker == "tutor")
        return key is not None and any(
            subject.states_target(replace(self.episode, turns=turns[:end], text=key)) for end in ends
        )


def answers_in(episode: Episode) -> list[str]:
    return [turn.text for turn in episode.turns if turn.speaker == "student"]


def open_lessons(env: Env, count: int, seed: int) -> list[Lesson]:
    """Students take `count` places in turn. In each they try their next problems until they get one wrong.

    A problem that names no student stands for a student of its own. A place in which all goes right stays empty.
    """
    own = defaultdict[str, list[Episode]](list)
    for number, problem in enumerate(env.problems):
        own[problem.student or f"number {number}"].append(problem)
    rng = Random(seed)
    queues = [(name, cycle(rng.sample(some, len(some)))) for name, some in rng.sample(list(own.items()), len(own))]
    waiting, lessons = dict(enumerate(islice(cycle(queues), count))), {}
    for attempt in range(PROBLEMS_TRIED):
        problems = [
            replace(next(queue), id=f"{name}/{place}", text="", seed=derive_seed(seed, place, attempt))
            for place, (name, queue) in waiting.items()
        ]
        for place, episode, grade in zip(list(waiting), env.resume(problems), env.grades(), strict=True):
            if grade < 1 and not episode.turns[-1].fault:
                lessons[place] = Lesson(episode, grade, grade)
                del waiting[place]
    return [lessons[place] for place in sorted(lessons)]


def teach(env: Env, tutor: Agent, opened: Sequence[Lesson], turns: int) -> list[Lesson]:
    """The lessons once each is solved, or has had so many turns of the tutor."""
    lessons = dict(enumerate(opened))
    for _ in range(turns):
        going = {place: lesson for place, lesson in lessons.items() if lesson.is_open}
        said = dict(zip(going, tutor.act([lesson.episode for lesson in going.values()]), strict=True))
        lessons |= {place: replace(going[place], fault=turn.fault) for place, turn in said.items() if turn.fault}
        heard = {place: turn for place, turn in said.items() if not turn.fault}
        env.resume([going[place].episode for place in heard])
        for place, episode, grade in zip(heard, env.step(list(heard.values())), env.grades(), strict=True):
            lessons[place] = Lesson(episode, going[place].first_grade, grade, episode.turns[-1].fault)
    return list(lessons.values())
