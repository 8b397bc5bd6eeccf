"""Which column of an unknown table holds the essay, its id, task, student, rater and split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, islice
from statistics import fmean

from swim.core.errors import UserError, name_some
from swim.core.spelling import clean_text, fold, snake_case
from swim.domains.essays.splits import SPLIT_WORDS
from swim.domains.essays.spreadsheet.corpus import is_essay, repeats_essays
from swim.tables.cells import is_filled, is_spreadsheet_error, parse_number
from swim.tables.reading import Table

ESSAY_WORDS = {"essay", "text", "response", "answer", "writing", "composition", "submission", "body"}
ID_WORDS = {"id", "no", "nr", "num", "number", "code", "key", "uuid", "identifier"}
PERSON_WORDS = {"student", "pupil", "learner", "author", "writer", "child", "participant", "candidate", "user"}
NAME_WORDS = {"name", "surname", "firstname", "lastname", "fullname", "username", "email"}
NAME_PARTS = {"first", "last", "full", "s", "address", "anon", "anonymous"}
TASK_WORDS = {"task", "prompt", "topic", "question", "assignment", "set"}
TASK_PARTS = {"essay", "writing", "name", "title", "text", "description", "instructions"}
PASSAGE_WORDS = {"passage", "source", "stimulus"}
RATER_WORDS = {"rater", "marker", "scorer", "grader", "judge", "annotator", "examiner", "assessor", "reader"}
PART_WORDS = {"sentence", "sent", "paragraph", "para", "discourse", "element", "segment", "span", "line"}
REMARK_WORDS = {"comment", "comments", "feedback", "note", "notes", "remarks"}
EXPECTED_HEADERS = ESSAY_WORDS | {"essay text", "full text", "id", "student", "task", "prompt", "score"}
NO_COLUMN = "none"
PROSE_WORDS = 5


@dataclass(frozen=True, eq=False)
class Column:
    position: int
    name: str
    cells: list[str]

    @cached_property
    def words(self) -> set[str]:
        """The words of the name, with `studentid` as two."""
        words = set(snake_case(self.name).split("_"))
        for stem in ESSAY_WORDS | PERSON_WORDS | TASK_WORDS:
            for ending in ("id", "name", "text"):
                if stem + ending in words:
                    words = words - {stem + ending} | {stem, ending}
        return words

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if is_filled(cell) and not is_spreadsheet_error(cell)]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.filled))

    @cached_property
    def mean_words(self) -> float:
        return fmean([len(cell.split()) for cell in self.filled[:: 1 + len(self.filled) // 500]] or [0])

    def is_named(self, words: set[str], extras: set[str]) -> bool:
        return bool(self.words & words) and self.words <= words | extras

    def groups_like(self, other: "Column") -> bool:
        return self.follows(other) and other.follows(self)

    def contains(self, other: "Column") -> bool:
        """Whether this repeats a whole text beside each of its parts in `other`."""
        found = (fold(part) in fold(whole) for whole, part in islice(zip(self.cells, other.cells, strict=True), 200))
        return self.distinct < other.distinct and fmean(found) > 0.5

    def follows(self, other: "Column") -> bool:
        """Whether rows that agree in `other` agree here too."""
        return len(set(other.cells)) == len(set(zip(self.cells, other.cells, strict=True)))


def guess_roles(
    table: Table, chosen: dict[str, str], reserved: Sequence[str]
) -> tuple[list[Column], dict[str, Column]]:
    """The columns, over the rows that have an essay, and those that play a role.

    Args:
        table: The user's table.
        chosen: The column that the user named for a role, or `none`.
        reserved: Columns that the user named as traits.
    """
    fixed = {role: table.require(name, f"Correct --{role}.") for role, name in chosen.items() if name != NO_COLUMN}
    taken = {*fixed.values(), *(table.require(name, "Correct --traits.") for name in reserved)}
    columns = [
        Column(i, name.strip(), [clean_text(row.cells[i]) for row in table.rows])
        for i, name in enumerate(table.columns)
    ]

    def free() -> list[Column]:
        return [column for column in columns if column.name and column.filled and column.position not in taken]

    text = columns[fixed["text"]] if "text" in fixed else _guess_text(table, free())
    taken.add(text.position)
    has_essay = [is_essay(cell) for cell in text.cells]
    if not any(has_essay):
        raise UserError(f"{table.path}: the column {text.name!r} is empty. Name the essays' column with --text.")
    columns = [Column(c.position, c.name, list(compress(c.cells, has_essay))) for c in columns]
    roles = {role: columns[position] for role, position in (fixed | {"text": text.position}).items()}
    text = roles["text"]
    guesses = {"split": _splits, "student": _students, "task": _tasks}
    for role, guess in (guesses | {"rater": partial(_raters, text), "id": partial(_ids, text)}).items():
        if role not in chosen and (candidates := guess(free())):
            if role != "id" and any(not candidates[0].groups_like(other) for other in candidates[1:]):
                raise _ambiguity(table, role, candidates)
            roles[role] = candidates[0]
            taken.add(candidates[0].position)
    if not chosen.keys() & {"id", "student"}:
        _refuse_parts(table, free(), roles)
    return columns, roles | _task_details(free(), roles.get("task"))


def _ambiguity(table: Table, role: str, candidates: Sequence[Column]) -> UserError:
    return UserError(
        f"In {table.path}, the {role} could be in {name_some(repr(column.name) for column in candidates)}. "
        f'Choose one, for example: --{role} "{candidates[0].name}"'
    )


def _guess_text(table: Table, columns: list[Column]) -> Column:
    other_prose = TASK_WORDS | PASSAGE_WORDS | REMARK_WORDS
    named = [c for c in columns if c.words & ESSAY_WORDS and not c.words & other_prose and c.mean_words > 1]
    prose = [c for c in columns if c.mean_words >= PROSE_WORDS and c.distinct > len(c.filled) / 2]
    prose += [c for c in columns if c not in prose and not c.words & other_prose and any(map(c.contains, prose))]
    prose = [part for part in prose if not any(whole.contains(part) for whole in prose)]
    likely = [c for c in prose if c in named] or [c for c in prose if not c.words & other_prose] or named or prose
    if not likely:
        raise UserError(
            f"No column of {table.path} looks like essays; it has {name_some((c.name[:40] for c in columns), 20)}. "
            "Name it with --text. The table needs a header row."
        )
    likely.sort(key=lambda column: -column.mean_words)
    if len(rivals := [column for column in likely if column.mean_words * 3 > likely[0].mean_words]) > 1:
        raise _ambiguity(table, "text", rivals)
    if len(likely[0].name.split()) >= PROSE_WORDS and any(parse_number(c.name) is not None for c in columns):
        raise UserError(f"{table.path} seems to have no header. Add a row of column names, or name one with --text.")
    return likely[0]


def _splits(columns: list[Column]) -> list[Column]:
    """A column called `split` counts even with a stray value, so that the value is reported and not ignored."""

    def share(column: Column) -> float:
        return fmean(fold(cell[:20]) in SPLIT_WORDS for cell in column.filled)

    found = [c for c in columns if c.distinct < 20 and share(c) >= (0.5 if "split" in c.words else 1)]
    return [c for c in found if c.distinct > 1]


def is_person(column: Column) -> bool:
    return column.is_named(PERSON_WORDS | NAME_WORDS, ID_WORDS | NAME_PARTS)


def _students(columns: list[Column]) -> list[Column]:
    people = [column for column in columns if is_person(column)]
    return [column for column in people if column.words & ID_WORDS] or people


def _tasks(columns: list[Column]) -> list[Column]:
    named = [c for c in columns if c.is_named(TASK_WORDS, ID_WORDS | TASK_PARTS)]
    # A column that differs on nearly every row is a title that each student chose.
    shared = [c for c in named if c.distinct <= max(len(c.filled) / 2, 10)]
    return [c for c in shared if c.mean_words < PROSE_WORDS] or shared


def _raters(text: Column, columns: list[Column]) -> list[Column]:
    """Only where an essay has a row for each rater."""
    return [c for c in columns if c.is_named(RATER_WORDS, ID_WORDS | {"name"}) and not c.follows(text)]


def _names_essays(column: Column) -> bool:
    if column.words & ESSAY_WORDS and "id" in column.words:
        return not column.words & (PART_WORDS | TASK_WORDS | PERSON_WORDS)
    return column.is_named(ID_WORDS, ESSAY_WORDS | {"paper", "script", "doc", "document", "file"})


def _ids(text: Column, columns: list[Column]) -> list[Column]:
    """Any id that stands for one essay will do, so the first with the plainest name is taken without asking."""
    named = [column for column in columns if _names_essays(column) and all(column.cells)]
    ids = [column for column in named if column.distinct == len(column.cells) or text.follows(column)]
    return sorted(ids, key=lambda column: (column.distinct, not column.words <= {"id", "essay"}))


def _refuse_parts(table: Table, columns: list[Column], roles: dict[str, Column]) -> None:
    """Sentences or paragraphs must not pass for essays, with those of one essay on both sides of the split."""
    text = roles["text"]
    context = [roles[role].cells for role in ("task", "student") if role in roles]
    for column in filter(_names_essays, columns):
        essays = len(set(zip(column.cells, *context, strict=True)))
        if len(column.filled) == len(column.cells) and essays < 0.7 * text.distinct and not repeats_essays(text.cells):
            raise UserError(
                f"In {table.path}, several rows share each {column.name!r} and have different texts in {text.name!r}. "
                "If they are parts of one essay, such as its sentences, join them into one row. If they are one "
                f'student\'s essays or drafts, add --student "{column.name}". If they are unrelated, add --id none.'
            )


def _task_details(columns: list[Column], task: Column | None) -> dict[str, Column]:
    """Columns that repeat each task's assignment or passage on all of its rows."""
    if task is None:
        return {}
    repeated = [c for c in columns if c.mean_words >= PROSE_WORDS and c.follows(task)]
    described = [c for c in repeated if c.words & (PASSAGE_WORDS | TASK_WORDS)]
    return {"passage" if c.words & PASSAGE_WORDS else "assignment": c for c in described}
