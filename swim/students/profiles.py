"""A profile for any domain in which answers are right or wrong."""

from collections.abc import Callable, Sequence

from swim.students.records import Record

WINDOW = 50
LATEST = 4


def track_record(earlier: Sequence[Record], is_wrong: Callable[[Record], bool]) -> str:
    """Coarse on purpose: students who have done alike share a profile, which is then computed once."""
    marks = [not is_wrong(record) for record in earlier[-WINDOW:] if record.key is not None]
    if not marks:
        return ""
    latest = " ".join("right" if mark else "wrong" for mark in marks[-LATEST:])
    return f"Right so far: {round(10 * sum(marks) / len(marks)) * 10}%. Lately: {latest}"
