"""What a page is made of. Every string is plain text, unless its field says otherwise."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any

from swim.eval.intervals import Estimate

ABSENT = "absent"


@dataclass(frozen=True)
class Spread:
    """One figure from each of several folds or seeds, with their mean and sample standard deviation."""

    value: float
    deviation: float
    runs: tuple[Estimate | float, ...]


Figure = Estimate | Spread | float | None


def value_of(figure: Estimate | Spread | float) -> float:
    return figure.value if isinstance(figure, Estimate | Spread) else figure


def extent_of(figure: Estimate | Spread | float) -> tuple[float, float]:
    """The ends of its interval, or one deviation either way."""
    if isinstance(figure, Spread):
        return figure.value - figure.deviation, figure.value + figure.deviation
    if isinstance(figure, Estimate) and figure.low is not None and figure.high is not None:
        return figure.low, figure.high
    return value_of(figure), value_of(figure)


def combine(figures: Iterable[Estimate | float | None]) -> Figure:
    """The figure of the one run that has it, or the spread over several."""
    found = [figure for figure in figures if figure is not None]
    if len(found) < 2:
        return found[0] if found else None
    values = [value_of(figure) for figure in found]
    return Spread(fmean(values), stdev(values), tuple(found))


@dataclass(frozen=True)
class Cell:
    """A figure and how to write it. `mark` is a word of caution beside it, and `shade` runs from 0 to 1."""

    figure: Figure
    digits: int = 3
    mark: str = ""
    percent: bool = False
    signed: bool = False
    shade: float = 0

    @property
    def text(self) -> str:
        return ABSENT if self.figure is None else self._number(value_of(self.figure), self.signed) + "%" * self.percent

    @property
    def uncertainty(self) -> str:
        if isinstance(self.figure, Spread):
            return f"± {self._number(self.figure.deviation)} ({len(self.figure.runs)} runs)"
        if isinstance(self.figure, Estimate) and self.figure.low != self.figure.high:  # all alike proves no certainty
            return " to ".join(self._number(end, self.signed) for end in extent_of(self.figure))
        return ""

    def _number(self, value: float, signed: bool = False) -> str:
        text = f"{value * (100 if self.percent else 1):{'+' * signed}z,.{self.digits}f}"
        return text.replace("-", "\N{MINUS SIGN}")


@dataclass(frozen=True)
class Table:
    """Each row is a label, then text, `Cell`s or figures. A `folded` table is shut until the reader opens it."""

    title: str
    note: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    digits: int = 3
    folded: bool = False

    def cell(self, entry: str | Cell | Figure) -> str | Cell:
        return entry if isinstance(entry, str | Cell) else Cell(entry, 0 if isinstance(entry, int) else self.digits)

    def holds_text(self, column: int) -> bool:
        return all(isinstance(row[column], str) for row in self.rows)


@dataclass(frozen=True)
class Chart:
    """`svg` is markup that swim drew. `legend` gives names their colours."""

    title: str
    note: str
    svg: str
    legend: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Sample:
    """`picture` is SVG that swim drew, never a string from a run."""

    heading: str
    caption: str
    text: str
    picture: str | None = None


@dataclass(frozen=True)
class Samples:
    title: str
    note: str
    samples: Sequence[Sample]
    folded: bool = False


@dataclass(frozen=True)
class Note:
    text: str


Block = Table | Chart | Samples | Note


@dataclass(frozen=True)
class Section:
    """`lead` introduces it to a newcomer. `figures` goes to the JSON file. Blocks that are None are left out."""

    title: str
    lead: str
    blocks: Sequence[Block | None]
    figures: dict[str, Any] = field(default_factory=dict)
