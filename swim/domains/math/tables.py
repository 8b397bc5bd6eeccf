"""A user's own problems and responses, in two tables or in one."""

from collections.abc import Mapping
from pathlib import Path

from swim.core.errors import UserError
from swim.core.spelling import fold
from swim.domains.math.answers import normalise, prefer_commas, undo_date, with_point
from swim.domains.math.marking import spelling
from swim.domains.math.problems import Log, Problem, Response
from swim.students.columns import STUDENT, TIME, Columns
from swim.tables.cells import is_filled

KEY = ("key", "correct_answer", "right_answer", "solution")
ABOUT_PROBLEMS = {"problem": ("problem", "text", "question", "body"), "key": KEY, "skill": ("skill", "topic")}
PROBLEM_ID = {"problem_id": ("problem_id", "item_id", "question_id", "item", "problem")}
ABOUT_RESPONSES = {"student": STUDENT, "time": TIME, "answer": ("answer", "response"), "correct": ("correct",)}
LISTING = {"problem_id": (*PROBLEM_ID["problem_id"][:-1], "id"), **ABOUT_PROBLEMS, "key": (*KEY, "answer")}
LISTED = ("problem_id", "problem", "key")
FIELDS = [*ABOUT_RESPONSES, *PROBLEM_ID, *ABOUT_PROBLEMS]
VERDICTS = dict.fromkeys(["1", "1.0", "true", "yes"], True) | dict.fromkeys(["0", "0.0", "false", "no"], False)


def read_tables(responses: Path, problems: Path | None, renamed: Mapping[str, str]) -> Log:
    """Without `problems`, each response's row also holds its problem and key."""
    required = ("student", "answer", "problem_id") if problems else ("student", "answer", "problem", "key")
    table = Columns(responses, ABOUT_RESPONSES | (PROBLEM_ID if problems else ABOUT_PROBLEMS), required, renamed)
    rows = list(table.rows(required))
    listing = Columns(problems, LISTING, LISTED, renamed) if problems else None
    listed = list(listing.rows(LISTED)) if listing else []
    commas = prefer_commas(cells.get(field, "") for _, _, cells in [*rows, *listed] for field in ("key", "answer"))
    known: dict[str, Problem] = {}
    for row, _, cells in listed:
        if listing and known.setdefault(fold(cells["problem_id"]), new := _problem(cells, commas)) != new:
            raise UserError(f"{listing.table.where(row)} gives an earlier problem's id to another. Change one.")
    found = []
    for row, time, cells in rows:
        name = fold(cells["problem_id"] if problems else f"{cells['problem']} = {_key(cells['key'], commas)}")
        if not problems:
            known.setdefault(name, _problem(cells, commas))
        if name not in known:
            table.leave_out(row, "its problem is missing or was left out")
        elif is_filled(typed := undo_date(cells["answer"])) and (
            answer := spelling(typed, known[name].keys[0], commas)
        ):
            found.append(Response(cells["student"], time, name, answer, VERDICTS.get(fold(cells.get("correct", "")))))
        else:
            table.leave_out(row, "no answer")
    return Log(known, found, (listing.left_out if listing else []) + table.left_out, table.notes())


def _problem(cells: dict[str, str], commas: bool) -> Problem:
    repaired = undo_date(cells["key"]) != cells["key"]
    return Problem(cells["problem"], (_key(cells["key"], commas),), cells.get("skill", ""), repaired)


def _key(cell: str, commas: bool) -> str:
    return (with_point if commas else normalise)(undo_date(cell))
