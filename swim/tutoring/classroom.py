"""A simulator's students by name, and the episode that a conversation with one of them stands for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from swim.core.episode import Episode, Turn, as_choices
from swim.core.errors import UserError, name_some
from swim.core.rubric import Scale, Scores
from swim.core.spelling import fold
from swim.students.stored import Question

POOLED = "pooled"
LISTED_LEVELS = (0, 0.5, 1)
"""The profiles that are listed for a task have every trait this far up its scale."""


class UnknownStudent(UserError):
    """The name is neither a student's nor a valid profile."""


class TooLong(UserError):
    """The conversation does not fit the model."""


@dataclass(frozen=True)
class Conversation:
    """What a tutor and one student have said, up to the student's turn.

    Attributes:
        student: A name that the classroom knows.
        opening: The tutor's first message: the problem, or a request to write.
        turns: The rest, the student's first and the tutor's last.
        choices: What the student's answers are chosen among, as a list or as A|B|C.
    """

    student: str
    opening: str
    turns: tuple[Turn, ...] = ()
    choices: Sequence[str] = ()


class Classroom(ABC):
    """It keeps nothing between calls."""

    def __init__(self, simulator: Any) -> None:
        self.simulator = simulator

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Those to offer. None is a real student's."""

    @abstractmethod
    def require(self, name: str) -> None:
        """Raise `UnknownStudent` unless the name can be talked to."""

    @abstractmethod
    def _posed(self, conversation: Conversation) -> Episode: ...

    def tasks(self) -> list[dict[str, Any]]:
        """What profiles can be made of: each task with the levels of its traits."""
        return []

    def episode(self, conversation: Conversation) -> Episode:
        self.require(conversation.student)
        episode, writer = self._posed(conversation), self.simulator.writer
        longest_choice = max((len(writer.lm.chat.completion(c)) for c in writer.prompter.choices(episode)), default=1)
        if (needed := len(writer.prompt(episode)) + longest_choice) > (limit := writer.lm.chat.context_length):
            raise TooLong(f"The conversation needs {needed:,} tokens, and the model reads {limit:,}. Shorten it.")
        return episode


class Pupils(Classroom):
    """Students of a run by pseudonym, and the simulator that they were all trained from.

    A real name is not known here, or whoever can ask could match a class list to the pseudonyms.
    """

    @property
    def names(self) -> list[str]:
        return [*self.simulator.students, POOLED]

    def require(self, name: str) -> None:
        if name not in self.names:
            raise UnknownStudent(f"There is no student {name[:80]!r}. The students are {name_some(self.names)}.")

    def _posed(self, conversation: Conversation) -> Episode:
        student = None if conversation.student == POOLED else conversation.student
        choices, turns = as_choices(conversation.choices), conversation.turns
        if not turns:
            return self.simulator.episode(conversation.opening, student, choices)
        # The subject checks and completes a guided episode, as it does for `revise`.
        posed = self.simulator.roster.record(
            Question(conversation.opening, student, turns[0].text, turns[-1].text, choices)
        )
        return replace(posed, turns=(posed.turns[0], *turns[1:]))


class Writers(Classroom):
    """Essay writers, named `TASK:TRAIT=SCORE,TRAIT=SCORE`. Without a task in the name, the opening gives it."""

    @property
    def names(self) -> list[str]:
        names = (
            self.name(name, {trait: _part_way(scale, share) for trait, scale in task.traits.items()})
            for name, task in self.simulator.rubric.tasks.items()
            for share in LISTED_LEVELS
        )
        return list(dict.fromkeys(names))

    def name(self, task: str, scores: Scores) -> str:
        scales = self.simulator.rubric.tasks[task].traits
        return f"{task}:" + ",".join(f"{trait}={scales[trait].show(score)}" for trait, score in scores.items())

    def tasks(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "text": task.text,
                "passage": task.passage,
                "traits": {trait: list(map(scale.show, scale.values)) for trait, scale in task.traits.items()},
            }
            for name, task in self.simulator.rubric.tasks.items()
        ]

    def require(self, name: str) -> None:
        self._by_task(name)

    def _posed(self, conversation: Conversation) -> Episode:
        if conversation.choices:
            raise UserError("An essay is written freely. Give no choices.")
        episodes, asked = self._by_task(conversation.student), self._find_task(conversation.opening)
        episode, *others = [episodes[asked]] if asked in episodes else episodes.values()
        if others:
            raise UserError(
                f"Say which task to write on: begin the model's name with TASK: or send the task as the first "
                f"message. The tasks are {name_some(episodes, 20)}."
            )
        if asked not in (None, episode.task) and fold(conversation.opening) != fold(episode.problem):
            raise UserError(f"The first message is task {asked}, but this student writes on {episode.task}.")
        return episode.then(*conversation.turns)

    def _by_task(self, name: str) -> dict[str, Episode]:
        """The student on each task that the name suits. Open traits are filled alike every time, to be one student."""
        named, colon, _ = name.partition("=")[0].rpartition(":")
        profile, tasks = name.removeprefix(named + colon), list(self.simulator.rubric.tasks)
        episodes, cause = {}, ""
        for task in [named] if colon else tasks:
            try:
                episode = self.simulator.episode(profile, task)
                episodes[episode.task] = episode
            except UserError as error:
                cause = cause or str(error).replace("--profile", "The profile").replace("--task", "as the task")
        if not episodes:
            raise UnknownStudent(f"There is no student {name[:80]!r}. One is named like {self.names[0]}. {cause}")
        return episodes

    def _find_task(self, message: str) -> str | None:
        try:
            return self.simulator.episode({}, message).task
        except UserError:
            return None


def _part_way(scale: Scale, share: float) -> float:
    return scale.values[scale.level(scale.min + share * scale.span)]


CLASSROOMS: dict[str, type[Classroom]] = {"students": Pupils, "essays": Writers}
"""By the family of the run."""
