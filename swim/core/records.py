"""What readers yield and generators write."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from swim.core.episode import Episode
from swim.core.errors import name_some
from swim.core.rubric import Rubric, Scores

STUDENTS = "students"
"""The folder in a run's `model/` that has one for each student."""


@dataclass(frozen=True)
class LeftOut:
    """A row that a reader did not use."""

    where: str
    reason: str


def describe_left_out(rows: Sequence[LeftOut], most_reasons: int = 10, most_places: int = 3) -> str:
    """A count, and for each of the commonest reasons a line with its first few places."""
    places = defaultdict(list)
    for row in rows:
        places[row.reason].append(row.where)
    ranked = sorted(places.items(), key=lambda entry: -len(entry[1]))
    lines = [f"  {reason} ({len(some):,}): {name_some(some, most_places)}" for reason, some in ranked[:most_reasons]]
    if rest := sum(len(some) for _, some in ranked[most_reasons:]):
        lines.append(f"  other reasons ({rest:,})")
    return "\n".join([f"Left out: {len(rows):,}", *lines]) if rows else "Nothing was left out."


@dataclass(frozen=True)
class Corpus:
    """Everything a reader found. `notes` are facts about the data that the user should see.

    `rater_scores` holds, by example id, what each of two raters gave on the traits that both scored.
    """

    rubric: Rubric
    examples: list[Episode]
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rater_scores: dict[str, tuple[Scores, Scores]] = field(default_factory=dict)


@dataclass(frozen=True)
class Attempts:
    """Everything a reader of students' logs found: first answers, in any order, under the students' own names."""

    records: list[Episode]
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Output:
    """A text generated for `target`. It is not `finished` if the token limit cut it off.

    `logprob` is that of the target's own text, where it was measured: among the choices, or else for each token.
    `method` names the control that wrote the text, if it was not the model under evaluation.
    `odds` are the log-probabilities of the choices, if the text was picked among some.
    """

    target: Episode
    text: str
    finished: bool = True
    logprob: float | None = None
    method: str = ""
    odds: tuple[float, ...] = ()
