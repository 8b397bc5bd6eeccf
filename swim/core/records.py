"""What readers yield and generators write."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from swim.core.rubric import Rubric, Scores

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")

STUDENTS = "students"
"""The folder in a run's `model/` that has one for each student."""


def text_key(text: str) -> str:
    """The same for copies of a text that differ only in case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold()) or text


@dataclass(frozen=True)
class Example:
    """One piece of student work. As a target for generation, only `task` and `scores` are read."""

    id: str
    task: str
    split: Split
    text: str
    scores: Scores

    @property
    def is_control(self) -> bool:
        """Whether it is a held-out example that was altered, to be compared with the real one."""
        return False

    def content(self) -> object:
        """What it is known by across runs: its letters and digits, since ids change when a table is sorted or grows."""
        return text_key(self.text)

    def dump(self) -> dict[str, Any]:
        """Its line in `swim inspect --dump`."""
        return vars(self)


@dataclass(frozen=True)
class LeftOut:
    """A row that a reader did not use."""

    where: str
    reason: str


@dataclass(frozen=True)
class Corpus:
    """Everything a reader found. `notes` are facts about the data that the user should see.

    `rater_scores` holds, by example id, what each of two raters gave on the traits that both scored.
    """

    rubric: Rubric
    examples: list[Example]
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rater_scores: dict[str, tuple[Scores, Scores]] = field(default_factory=dict)


@dataclass(frozen=True)
class Output:
    """A text generated for `target`. It is not `finished` if the token limit cut it off.

    `logprob` is that of the target's own text, where it was measured: among the choices, or else for each token.
    `method` names the control that wrote the text, if it was not the model under evaluation.
    """

    target: Example
    text: str
    finished: bool = True
    logprob: float | None = None
    method: str = ""
