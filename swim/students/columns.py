"""A user's table of answers, whose columns go by several names."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from swim.core.errors import UserError, name_some
from swim.core.records import LeftOut
from swim.core.spelling import clean_text, fold, loose_name
from swim.students.times import bare_date, clock_seconds, read_times
from swim.tables.cells import is_filled, is_spreadsheet_error
from swim.tables.reading import Row, read_table

Names = Mapping[str, Sequence[str]]

STUDENT = ("student", "student_id", "user_id", "learner", "learner_id", "pupil", "name")
TIME = ("time", "timestamp", "date", "end_time", "term", "quarter", "semester", "week", "order")
TIME_OF_DAY = ("time", "time_of_day", "clock_time", "clock", "start_time", "end_time", "timestamp")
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
        self.clock: int | None = None
        """The column with the time of day, where the `time` field has only the date."""
        self.undated = 0
        """The students whose rows all have one time, so that their order in the file stands in."""
        for field, candidates in names.items():
            found = (self.table.find(name) for name in ([] if field in own else candidates))
            place = next((place for place in found if place is not None), None)
            if place is None and (field in own or field in required):
                remedy = f"Rename a column, or give --data.columns.{field} NAME."
                place = self.table.require(own.get(field, candidates[0]), remedy)
            if place is not None:
                self.places[field] = place
        if "time" in self.places:
            self._pair_date_and_clock(self.places["time"])

    def rows(self, filled: Sequence[str]) -> Iterator[tuple[Row, float, dict[str, str]]]:
        """Each row that has the `filled` fields, with its time and its cells. Without times, rows are in order."""
        for row, time in zip(self.table.rows, self._times(), strict=True):
            cells = {field: clean_text(_cell(row, place)) for field, place in self.places.items()}
            if time is None:
                self.leave_out(row, "no time")
            elif empty := next((field for field in filled if not cells[field]), None):
                name, failed = empty.replace("_", " "), is_spreadsheet_error(row.cells[self.places[empty]])
                self.leave_out(row, f"its {name} is a spreadsheet error" if failed else f"no {name}")
            else:
                yield row, time, cells

    def leave_out(self, row: Row, reason: str) -> None:
        self.left_out.append(LeftOut(f"{self.table.path.name}, row {row.number}", reason))

    def notes(self) -> list[str]:
        read = ", ".join(f"{field} from {self.table.columns[i].strip()!r}" for field, i in self.places.items())
        order = "" if "time" in self.places else " There is no time column, so rows are taken to run oldest first."
        if self.clock is not None:
            order += f" The time of day is from {self.table.columns[self.clock].strip()!r}."
        if self.undated:
            order += f" {self.undated:,} students' rows all have one time, and are taken to run oldest first."
        return [f"{self.table.path.name}: {read}.{order}"]

    def _pair_date_and_clock(self, column: int) -> None:
        """Either alone would put the rows in the wrong order."""
        if self._holds(column, bare_date):
            places = (self.table.find(name) for name in TIME_OF_DAY)
            self.clock = next((i for i in places if i is not None and self._holds(i, clock_seconds)), None)
        elif self._holds(column, clock_seconds):
            names = {i: loose_name(name) for i, name in enumerate(self.table.columns) if self._holds(i, bare_date)}
            dates = [i for i, name in names.items() if name == "date"]
            dates = dates or [i for i, name in names.items() if "birth" not in name and name != "dob"]
            if len(dates) > 1:
                raise UserError(
                    f"{self.table.path} has times of day in {self.table.columns[column]!r}, and dates in "
                    f"{name_some(self.table.columns[i] for i in dates)}. Name one with --data.columns.time NAME."
                )
            if dates:
                self.places["time"], self.clock = dates[0], column

    def _holds(self, column: int, read: Callable[[str], object]) -> bool:
        """Whether most of the filled cells can be read so."""
        cells = {cell for row in self.table.rows if is_filled(cell := _cell(row, column))}
        return sum(read(cell) is not None for cell in cells) > len(cells) / 2

    def _times(self) -> Sequence[float | None]:
        rows, column = self.table.rows, self.places.get("time")
        if column is None:
            return range(len(rows))
        cells = [_cell(row, column) for row in rows]
        if self.clock is not None:
            dates = (bare_date(cell) for cell in cells)
            clocks = (clock if is_filled(clock := _cell(row, self.clock)) else "" for row in rows)
            cells = [f"{d} {clock}" if d else cell for cell, d, clock in zip(cells, dates, clocks, strict=True)]
        times = read_times(cells, lambda i: self.table.where(rows[i], column))
        return self._spread(times, self.places["student"]) if "student" in self.places else times

    def _spread(self, times: list[float | None], student: int) -> list[float | None]:
        """Rows of one time stay in one split, so a student who answered everything at once could not be tested."""
        own = defaultdict[str, dict[int, float]](dict)
        for i, (row, time) in enumerate(zip(self.table.rows, times, strict=True)):
            if time is not None:
                own[fold(row.cells[student])][i] = time
        at_once = [rows for rows in own.values() if len(rows) > len(set(rows.values())) == 1]
        self.undated = len(at_once)
        later = {i: time + place for rows in at_once for place, (i, time) in enumerate(rows.items())}
        return [later.get(i, time) for i, time in enumerate(times)]


def _cell(row: Row, column: int) -> str:
    """A failed formula counts as an empty cell."""
    return "" if is_spreadsheet_error(row.cells[column]) else row.cells[column]


def refuse_unknown_fields(renamed: Mapping[str, str], known: Sequence[str]) -> None:
    if unknown := [field for field in renamed if field not in known]:
        raise UserError(f"--data.columns names {name_some(unknown)}, but the fields are {name_some(known, 20)}.")
