"""A plain table of learner, essay and corrected essay."""

from collections.abc import Iterator
from functools import partial

from swim.core.records import LeftOut
from swim.domains.l2.alignment import align
from swim.domains.l2.writings import Writing
from swim.students.columns import STUDENT, TIME, Columns
from swim.tables.cells import is_filled, parse_number

NAMES = {
    "learner": (*STUDENT, "author", "id"),
    "essay": ("essay", "original", "text"),
    "corrected": ("corrected", "corrected_essay", "corrected_text", "text_corrected", "corrected1", "correction"),
    "time": TIME,
    "topic": ("topic", "prompt", "task", "assignment"),
    "level": ("level", "course"),
    "unit": ("unit",),
    "nationality": ("nationality",),
    "grade": ("grade", "score"),
}
REQUIRED = ("learner", "essay", "corrected")


def read_essay_table(columns: Columns) -> Iterator[Writing | LeftOut]:
    for row, time, found in columns.rows(()):
        cells = dict.fromkeys(NAMES, "") | {
            k: cell.replace("\ufeff", "") for k, cell in found.items() if is_filled(cell)
        }
        where, parse = (
            f"{columns.table.path.name}, row {row.number}",
            partial(align, cells["essay"], cells["corrected"]),
        )
        facts = {part: cells[part] for part in ("topic", "level", "unit", "nationality")}
        yield Writing(where, cells["learner"], time, cells["essay"], parse, **facts, grade=parse_number(cells["grade"]))
    yield from columns.left_out
