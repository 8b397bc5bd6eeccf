"""The one record type of the student domains."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from swim.core.errors import UserError
from swim.core.records import Example, LeftOut, Split
from swim.core.rubric import Scores

Control = Literal["", "empty", "shuffled"]


def as_choices(given: Sequence[str]) -> tuple[str, ...]:
    """A string is read as on the command line, with | between the choices."""
    if not isinstance(given, str):
        return tuple(given)
    choices = tuple(dict.fromkeys(choice.strip() for choice in given.split("|") if choice.strip()))
    if len(choices) == 1:
        raise UserError(f"The choices {given!r} are only one. Put | between them, or give a list.")
    return choices


@dataclass(frozen=True, kw_only=True)
class Record(Example):
    """One answer of one student. A guided record goes on: a tutor responds to that wrong answer, and `target` follows.

    Readers give `student`, `time`, `problem` and `answer`. The DataModule fills in the fields of `Example`, the
    profile and `pooled`, and replaces the student's name with a pseudonym.
    """

    student: str
    time: float
    """Orders a student's records. Those of one time, such as a game's moves, share a split and a profile's horizon."""
    problem: str
    answer: str
    key: str | None = None
    """The right answer, where there is one."""
    choices: tuple[str, ...] = ()
    """What the answer is chosen among. Without any, it is written freely."""
    details: dict[str, Any] = field(default_factory=dict)
    """Whatever else the domain knows, as JSON values."""
    history_only: bool = False
    """It informs later profiles, but is neither trained on nor evaluated."""
    profile: str = ""
    pooled: bool = False
    """Whether stage 1 trains on it."""

    target: str | None = None
    target_choices: tuple[str, ...] = ()
    """What the target is chosen among, if not `choices`."""
    mode: str = ""
    guidance: str = ""
    request: str = ""
    """What ends the tutor's turn, such as an excerpt to mend. It stays when a control replaces the guidance."""
    control: Control = ""

    id: str = ""
    task: str = ""
    split: Split = "train"
    text: str = ""
    scores: Scores = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("choices", "target_choices"):
            object.__setattr__(self, name, as_choices(getattr(self, name)))

    @property
    def label(self) -> str:
        """Stands for the student in seeds and orders. It comes from their work, and not from a name or a secret."""
        return self.id.partition("-")[0]

    @property
    def guided(self) -> bool:
        return self.target is not None

    @property
    def expected(self) -> str:
        """What the simulator should say next."""
        return self.answer if self.target is None else self.target

    @property
    def is_control(self) -> bool:
        return bool(self.control)

    def content(self) -> object:
        return self.student, self.time, self.problem, self.answer

    def dump(self) -> dict[str, Any]:
        names = ["id", "student", "split", "time", "problem", "answer", "key", "choices", "profile", "pooled"]
        if self.guided:
            names += ["guidance", "mode", "request", "target", "target_choices"]
        return {name: getattr(self, name) for name in names} | {"details": self.details}


@dataclass(frozen=True)
class Attempts:
    """Everything a reader found: records without guidance, in any order, under the students' own names."""

    records: list[Record]
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Mode:
    """A way to guide. `brief` tells a model how to write it. Guidance that `withholds` is checked for the target."""

    brief: str
    withholds: bool
