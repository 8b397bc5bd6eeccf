"""What is particular to a subject: its logs, how a problem is worded, the choices, and what is right."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any, ClassVar, Literal

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.prompter import Message, Prompter
from swim.core.records import Attempts
from swim.core.rubric import Rubric
from swim.core.spelling import fold

LETTER = re.compile(r"\W*([A-Za-z])(?:[.):].*|\W*)", re.DOTALL)
MARKS_COUNTED, MARKS_SHOWN = 50, 4
WRONG, RIGHT = "wrong", "right"
"""What stands for an answer of which only that is known."""


@dataclass(frozen=True)
class Mode:
    """A way to advise. `brief` tells a model how to write it. Advice that `withholds` is checked for the target."""

    brief: str
    withholds: bool


class Subject(Prompter):
    """Subclass it and write `read`. Everything else has a default, for answers that are right if they equal a key.

    A run stores the constructor's arguments that are JSON values, and makes the subject again from them.

    Args:
        order: Which part of a prompt comes first. Episodes that agree on it are batched, and it is computed once.
        show_choices: `hidden` scores each choice as the reply without showing any, so that the list cannot give the
            answer away. `listed` shows them. `lettered` shows them under letters, and the reply is a letter.
    """

    kind: ClassVar[str] = "students"
    role: ClassVar[str] = "Answer as this student would."
    """The system turn."""
    modes: ClassVar[dict[str, Mode]] = {
        "error_remediation": Mode("Say what is wrong with the answer, then state the right one.", withholds=False),
        "socratic": Mode("Ask one or two questions that lead towards the right answer.", withholds=True),
    }
    """The ways in which `advise` responds to a mistake, by name."""
    negations: ClassVar[tuple[str, ...]] = ("The answer is not: {}", "It is not {}.", "Do not answer {}.")
    """Advice against an answer."""
    outcome_first: ClassVar[bool] = False
    """Whether the options of a first answer are only that it is wrong or right. Its words then follow from that."""
    problem_details: ClassVar[tuple[str, ...]] = ("skill",)
    """The `details` that belong to a problem, whoever answers it."""

    def __init__(
        self,
        order: Literal["profile_first", "problem_first"] = "profile_first",
        show_choices: Literal["hidden", "listed", "lettered"] = "hidden",
    ) -> None:
        self.order = order
        self.show_choices = show_choices

    def __init_subclass__(cls) -> None:
        """Under its parent's kind, a subclass would be loaded as the parent."""
        if "kind" not in vars(cls) or not cls.__module__.startswith("swim."):
            cls.kind = f"{cls.kind}:{cls.__name__}"

    def read(self, path: Path) -> Attempts:
        """Every first answer in the logs at `path`, each with its student, time, problem and key."""
        raise UserError(f"{type(self).__name__} cannot read {path}. Give it a method `read`.")

    def question(self, episode: Episode) -> str:
        """The problem as the model sees it."""
        return episode.problem

    def options(self, episode: Episode) -> tuple[str, ...]:
        """What the student's next turn is chosen among; nothing if it is written freely."""
        return (episode.guided and episode.target_choices) or episode.choices

    def taken(self, episode: Episode) -> str:
        """The option that the episode's own next turn stands for."""
        return episode.text

    def normalise(self, text: str) -> str:
        """The same for answers that count as equal. Every method's replies, and the truth, go through it."""
        return fold(html.unescape(text))

    def grade(self, episode: Episode, answer: str) -> float:
        """How right an answer to the episode's problem is, from 0 to 1."""
        return float(episode.key is not None and self.same(answer, episode.key))

    def outcome(self, episode: Episode) -> bool | None:
        """For the knowledge model: whether the first answer is known to be right; None if none was asked for."""
        return episode.key is not None and not self.is_wrong(episode)

    def features(self, episodes: Sequence[Episode]) -> Sequence[Sequence[Mapping[str, float]]]:
        """For the knowledge model: named numbers that make each option of each episode more or less likely."""
        return [[{}] * len(self.options(episode)) for episode in episodes]

    def wording(self, episode: Episode, chosen: str) -> Episode | None:
        """The episode in which the chosen option is put into words, unless it is the answer already."""
        return None

    def profile(self, earlier: Sequence[Episode]) -> str:
        """A student in a few words. Coarse on purpose: students who have done alike share one, computed once."""
        marks = [not self.is_wrong(episode) for episode in earlier[-MARKS_COUNTED:] if episode.key is not None]
        if not marks:
            return ""
        latest = " ".join("right" if mark else "wrong" for mark in marks[-MARKS_SHOWN:])
        return f"Right so far: {round(10 * sum(marks) / len(marks)) * 10}%. Lately: {latest}"

    def advise(self, episode: Episode) -> str:
        """What a tutor says, in `episode.mode`, to lead from `episode.answer` to `episode.target`; "" for nothing."""
        if episode.mode == "socratic":
            return "What exactly does the question ask for? Does your reply give that?"
        return f"That is not right. The answer is: {episode.target}"

    def facts(self, episode: Episode) -> str:
        """What a model is told before it writes such advice."""
        problem = self.question(episode)
        return f"Problem: {problem}\nThe student's answer: {episode.answer}\nThe right answer: {episode.target}"

    def states_target(self, episode: Episode) -> bool:
        """Whether the episode's guidance gives its target away."""
        wanted = re.escape(fold(episode.target or ""))
        return bool(wanted and re.search(rf"(?<!\w){wanted}(?!\w)", fold(episode.guidance)))

    def pose(self, episode: Episode) -> Episode:
        """Complete an episode that a user of the simulator made, or raise a `UserError` if it makes no sense."""
        return episode

    def same(self, answer: str, truth: str) -> bool:
        """An empty answer matches nothing."""
        return self.normalise(answer) == self.normalise(truth) != ""

    def is_wrong(self, episode: Episode) -> bool:
        """Whether the student's first answer is a mistake."""
        return episode.key is not None and self.grade(episode, episode.answer) < 1

    def layout(self) -> dict[str, Any]:
        return {"kind": self.kind, "order": self.order, "show_choices": self.show_choices}

    def shared(self, episode: Episode) -> str:
        """The same for episodes whose prompts begin alike."""
        return episode.student if self.order == "profile_first" else episode.problem

    def messages(self, target: Episode, rubric: Rubric) -> list[Message]:
        parts = [target.profile, self.question(target)]
        options = target.choices if target.guided else self.options(target)
        opening = _paragraphs(*(parts if self.order == "profile_first" else parts[::-1]), self._menu(options))
        turns = [("system", self.role), ("user", opening)] if self.role else [("user", opening)]
        for turn in target.turns:
            if turn.speaker == "student":
                turns.append(("assistant", self._spell(turn.text, options)))
            else:
                options = self.options(target)
                turns.append(("user", _paragraphs(turn.text, target.request, self._menu(options))))
        return [{"role": role, "content": content} for role, content in turns]

    def choices(self, target: Episode) -> tuple[str, ...]:
        options = self.options(target)
        return tuple(self._spell(option, options) for option in options)

    def greedy(self, target: Episode) -> bool:
        return target.guided

    def measures_likelihood(self, target: Episode) -> bool:
        return bool(target.text) and not self.greedy(target)

    def reply(self, episode: Episode) -> str:
        taken = self.taken(episode)
        return self._spell(taken, self.options(episode)) if self.show_choices == "lettered" else taken

    def answer_in(self, episode: Episode, reply: str) -> str:
        reply = reply.rpartition("</think>")[2].strip()
        if self.show_choices == "lettered" and (letter := LETTER.fullmatch(reply)):
            return dict(zip(ascii_uppercase, self.options(episode), strict=False)).get(letter[1].upper(), reply)
        return reply

    def _spell(self, answer: str, options: tuple[str, ...]) -> str:
        lettered = self.show_choices == "lettered" and answer in options and len(options) <= len(ascii_uppercase)
        return ascii_uppercase[options.index(answer)] if lettered else answer

    def _menu(self, options: tuple[str, ...]) -> str:
        if not options or self.show_choices == "hidden":
            return ""
        if self._spell(options[0], options) == options[0]:
            return "\n".join(["Reply with one of these:", *options])
        return "\n".join(["Reply with one letter:", *(f"{self._spell(o, options)}) {o}" for o in options)])


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


StudentPrompter = Subject
"""As `--data.prompt`, a subject serves a DataModule that reads the logs itself."""
