"""What every reader yields: a learner's text and the places where a teacher changed it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

CLOSING = (".", ",", ";", ":", "!", "?", ")", "n't", "'s", "'m", "'re", "'ve", "'ll", "'d")


@dataclass(frozen=True)
class Edit:
    """`text[start:end]` should read `correction`. An empty span is an insertion, and an empty correction a deletion."""

    start: int
    end: int
    correction: str
    kind: str


@dataclass(frozen=True)
class Marked:
    """`edits` are in order and do not overlap. `corrected` is None if nobody corrected the text."""

    text: str
    edits: tuple[Edit, ...]
    corrected: str | None

    @classmethod
    def of(cls, text: str, edits: Sequence[Edit]) -> "Marked":
        corrected, read = "", 0
        for edit in edits:
            corrected = join(join(corrected, text[read : edit.start]), edit.correction)
            read = edit.end
        return cls(text, tuple(edits), join(corrected, text[read:]).strip() if edits else None)


@dataclass(frozen=True)
class Writing:
    """`raw` is the text as the file has it. Only the writings of learners who are used get as far as `parse`."""

    where: str
    learner: str
    time: float
    raw: str
    parse: Callable[[], Marked]
    topic: str = ""
    level: str = ""
    band: str = ""
    unit: str = ""
    nationality: str = ""
    grade: float | None = None


def join(before: str, after: str) -> str:
    """Corpora do not record the spaces around a correction, so keep words apart and punctuation close."""
    if not before or not after:
        return before + after
    opening = after.lstrip(" ")
    if opening.startswith(CLOSING):
        return before.rstrip(" ") + opening
    runs_together = after[0].isalnum() and (before[-1].isalnum() or before.endswith(CLOSING))
    return f"{before.rstrip(' ')} {opening}" if runs_together or before[-1] == " " else before + after
