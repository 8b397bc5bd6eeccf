"""A user's table of answers, whose columns go by several names."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from swim.core.cells import clean_text
from swim.core.errors import UserError, name_some
from swim.core.records import LeftOut
from swim.core.tables import Row, read_table
from swim.domains.students.times import read_times

Names = Mapping[str, Sequence[str]]

STUDENT = ("student", "student_id", "user_id", "learner", "learner_id", "pupil", "name")
TIME = ("time", "timestamp", "date", "end_time", "term", "quarter", "semester", "week", "order")
NAMES = {
    "student": STUDENT,
    "time": TIME,
    "problem": ("problem", "question", "prompt", "item"),
    "answer": ("answer", "response"),
    "key": ("key", "correct_answer", "right_answer", "target"),
    "choices": ("choices", "options"),
    "guidance": ("guidance", "feedback", "hint"),
    "mode": ("mode",),
}


class Columns:
    """Finds each field under the first of its names that the table has, or the one that the user gave for it."""

    def __init__(
        self, path: Path, names: Names, required: Sequence[str], renamed: Mapping[str, str] | None = None
    ) -> None:
        own = {field: name for field, name in (renamed or {}).items() if field in names}
        self.table = read_table(path, expect=[*own.values(), *(name for some in names.values() for name in some)])
        self.places: dict[str, int] = {}
        self.left_out: list[LeftOut] = []
        for field, candidates in names.items():
            found = (self.table.find(name) for name in ([] if field in own else candidates))
            place = next((place for place in found if place is not None), None)
            if place is None and (field in own or field in required):
                remedy = f"Rename a column, or give --data.columns.{field} NAME."
                place = self.table.require(own.get(field, candidates[0]), remedy)
            if place is not None:
                self.places[field] = place

    def rows(self, filled: Sequence[str]) -> Iterator[tuple[Row, float, dict[str, str]]]:
        """Each row that has the `filled` fields, with its time and its cells. Without times, rows are in order."""
        rows, column = self.table.rows, self.places.get("time")
        times: Sequence[float | None] = range(len(rows))
        if column is not None:
            times = read_times([row.cells[column] for row in rows], lambda i: self.table.where(rows[i], column))
        for row, time in zip(rows, times, strict=True):
            cells = {field: clean_text(row.cells[place]) for field, place in self.places.items()}
            if time is None:
                self.leave_out(row, "no time")
            elif empty := [field for field in filled if not cells[field]]:
                self.leave_out(row, f"no {empty[0].replace('_', ' ')}")
            else:
                yield row, time, cells

    def leave_out(self, row: Row, reason: str) -> None:
        self.left_out.append(LeftOut(f"{self.table.path.name}, row {row.number}", reason))

    def notes(self) -> list[str]:
        read = ", ".join(f"{field} from {self.table.columns[i].strip()!r}" for field, i in self.places.items())
        order = "" if "time" in self.places else " There is no time column, so rows are taken to run oldest first."
        return [f"{self.table.path.name}: {read}.{order}"]


def refuse_unknown_fields(renamed: Mapping[str, str], known: Sequence[str]) -> None:
    if unknown := [field for field in renamed if field not in known]:
        raise UserError(f"--data.columns names {name_some(unknown)}, but the fields are {name_some(known, 20)}.")
