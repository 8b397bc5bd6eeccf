"""The one record type: a student, a problem, and what has been said about it."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Self

from swim.core.errors import UserError
from swim.core.rubric import Scores

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
Speaker = Literal["student", "tutor"]


@dataclass(frozen=True)
class Turn:
    """What one speaker said.

    Attributes:
        speaker: Who said it.
        text: What they said.
        time: When, in seconds, if that is known.
        finished: False if a limit on its length cut it off.
        fault: Why an agent gave no text, such as a request that failed. That is not the same as saying nothing.
    """

    speaker: Speaker
    text: str
    time: float | None = None
    finished: bool = True
    fault: str = ""


@dataclass(frozen=True)
class Episode:
    """The `turns` so far, and the `text` that really came next.

    A model is trained to write `text` from all the rest. An essay, or a first answer, has no earlier turns. A revised
    answer has two: the first answer, and a tutor's reply to it.

    Attributes:
        id: Unique within its data.
        task: Episodes of one task begin alike, and are batched together.
        split: Whether it is for training, validation or the test.
        text: The next turn. It is empty where nobody has taken that turn yet.
        scores: The levels that describe the student's work, by trait.
        student: A name as it is read, and a pseudonym from then on.
        time: Orders a student's episodes. Those of one time, such as a game's moves, stay in one split.
        problem: What the student was asked, unless the task says it.
        profile: The student in a few words, from their earlier episodes.
        turns: What has been said, oldest first.
        key: The right answer, where there is one.
        choices: What the answer is chosen among. Without any, it is written freely.
        target_choices: What a revised answer is chosen among, if not `choices`.
        details: Whatever else the subject knows, as JSON values.
        mode: The way in which the tutor advises.
        request: What ends the tutor's turn, such as an excerpt to mend. It stays when a control replaces the advice.
        control: How a held-out episode was altered, to be compared with the real one.
        history_only: It informs later profiles, but is neither trained on nor evaluated.
        pooled: Whether the adapter that all students share is trained on it.
        history: The student's earlier episodes, oldest first, beyond any that a run has stored under their name.
        prior: A knowledge model's log-probability of each option.
        seed: The luck of any agent that takes a turn in it.
    """

    id: str = ""
    task: str = ""
    split: Split = "train"
    text: str = ""
    scores: Scores = field(default_factory=dict)
    _: KW_ONLY
    student: str = ""
    time: float = 0
    problem: str = ""
    profile: str = ""
    turns: tuple[Turn, ...] = ()
    key: str | None = None
    choices: tuple[str, ...] = ()
    target_choices: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    mode: str = ""
    request: str = ""
    control: str = ""
    history_only: bool = False
    pooled: bool = False
    history: tuple["Episode", ...] = field(default=(), repr=False)
    prior: tuple[float, ...] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("choices", "target_choices"):
            object.__setattr__(self, name, as_choices(getattr(self, name)))

    @property
    def guided(self) -> bool:
        """Whether it has gone on past the student's first answer."""
        return bool(self.turns)

    @property
    def answer(self) -> str:
        """The student's first."""
        return next((turn.text for turn in self.turns if turn.speaker == "student"), self.text)

    @property
    def guidance(self) -> str:
        """The tutor's latest turn."""
        return next((turn.text for turn in reversed(self.turns) if turn.speaker == "tutor"), "")

    @property
    def target(self) -> str | None:
        """The answer that guidance should lead to."""
        return self.text if self.guided else None

    @property
    def label(self) -> str:
        """Stands for the student in seeds and orders. It comes from their work, and not from a name or a secret."""
        return self.id.partition("-")[0]

    def then(self, *turns: Turn) -> Self:
        """The episode after these turns, with the next one open."""
        return replace(self, turns=(*self.turns, *turns), text="")

    def corrected(self, target: str, **changes: Any) -> Self:
        """The first answer as a mistake, which a tutor who has yet to speak leads to `target`."""
        return replace(self, turns=(Turn("student", self.answer), Turn("tutor", "")), text=target, **changes)

    def advised(self, guidance: str, **changes: Any) -> Self:
        """The episode with this as the tutor's last turn, in place of any that ends it now."""
        earlier = self.turns[:-1] if self.turns[-1].speaker == "tutor" else self.turns
        return replace(self, turns=(*earlier, Turn("tutor", guidance)), **changes)

    def content(self) -> object:
        """What it is known by across runs, since ids change when a table is sorted or grows."""
        return (self.student, self.time, self.problem, self.answer) if self.problem else text_key(self.text)

    def dump(self) -> dict[str, Any]:
        """Its line in `swim inspect --dump`."""
        if not self.problem:
            return self.pick("id", "task", "split", "text", "scores")
        first = self.pick("id", "student", "split", "time", "problem", "answer", "key", "choices", "profile", "pooled")
        revised = self.pick("guidance", "mode", "request", "target", "target_choices") if self.guided else {}
        return first | revised | self.pick("details")

    def whole(self) -> dict[str, Any]:
        """All that training reads of it. The data's fingerprint is made from this, so stored runs depend on it."""
        if not self.problem:
            return self.dump()
        rest = self.pick("task", "text", "scores", "history_only", "control", "guidance", "mode", "request", "target")
        return self.dump() | rest | self.pick("target_choices", *(["turns"] if len(self.turns) > 2 else []))

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}


def as_choices(given: Sequence[str]) -> tuple[str, ...]:
    """A string is read as on the command line, with | between the choices."""
    if not isinstance(given, str):
        return tuple(given)
    choices = tuple(dict.fromkeys(choice.strip() for choice in given.split("|") if choice.strip()))
    if len(choices) == 1:
        raise UserError(f"The choices {given!r} are only one. Put | between them, or give a list.")
    return choices


def text_key(text: str) -> str:
    """The same for copies of a text that differ only in case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold()) or text


Example = Episode
"""An essay is made as `Example(id, task, split, text, scores)`."""


class Record(Episode):
    """An episode, made from a row of a log: `Record(student=..., time=..., problem=..., answer=..., key=...)`.

    With a `target`, a tutor's `guidance` follows the answer and leads to that.
    """

    def __init__(
        self, *, answer: str | None = None, guidance: str | None = None, target: str | None = None, **fields: Any
    ) -> None:
        given = Episode(**fields)
        first, target = given.answer if answer is None else answer, given.target if target is None else target
        if target is None:
            given = replace(given, text=first)
        elif not given.guided or (answer, guidance, target) != (None, None, given.target):
            advice = given.guidance if guidance is None else guidance
            given = replace(given, text=target, turns=(Turn("student", first), Turn("tutor", advice)))
        super().__init__(**vars(given))
