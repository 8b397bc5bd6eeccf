"""A user's own problems and responses, in two tables or in one."""

from collections.abc import Mapping
from pathlib import Path

from swim.core.cells import fold, is_filled
from swim.core.errors import UserError
from swim.domains.math.answers import normalise, undo_date
from swim.domains.math.problems import Log, Problem, Response
from swim.domains.students.columns import STUDENT, TIME, Columns

KEY = ("key", "correct_answer", "right_answer", "solution")
ABOUT_PROBLEMS = {"problem": ("problem", "text", "question", "body"), "key": KEY, "skill": ("skill", "topic")}
PROBLEM_ID = {"problem_id": ("problem_id", "item_id", "question_id", "item", "problem")}
ABOUT_RESPONSES = {"student": STUDENT, "time": TIME, "answer": ("answer", "response"), "correct": ("correct",)}
FIELDS = [*ABOUT_RESPONSES, *PROBLEM_ID, *ABOUT_PROBLEMS]
VERDICTS = dict.fromkeys(["1", "1.0", "true", "yes"], True) | dict.fromkeys(["0", "0.0", "false", "no"], False)


def read_tables(responses: Path, problems: Path | None, renamed: Mapping[str, str]) -> Log:
    """Without `problems`, each response's row also holds its problem and key."""
    known: dict[str, Problem] = {}
    left_out = []
    if problems:
        names = {"problem_id": (*PROBLEM_ID["problem_id"][:-1], "id"), **ABOUT_PROBLEMS, "key": (*KEY, "answer")}
        listing = Columns(problems, names, ("problem_id", "problem", "key"), renamed)
        for row, _, cells in listing.rows(("problem_id", "problem", "key")):
            if known.setdefault(fold(cells["problem_id"]), _problem(cells)) != _problem(cells):
                raise UserError(f"{listing.table.where(row)} gives an earlier problem's id to another. Change one.")
        left_out = listing.left_out
    required = ("student", "answer", "problem_id") if problems else ("student", "answer", "problem", "key")
    table = Columns(responses, ABOUT_RESPONSES | (PROBLEM_ID if problems else ABOUT_PROBLEMS), required, renamed)
    found = []
    for row, time, cells in table.rows(required):
        name = fold(cells["problem_id"] if problems else f"{cells['problem']} = {normalise(cells['key'])}")
        if not problems:
            known.setdefault(name, _problem(cells))
        if name not in known:
            table.leave_out(row, "its problem is missing or was left out")
        elif not (is_filled(cells["answer"]) and (answer := normalise(undo_date(cells["answer"])))):
            table.leave_out(row, "no answer")
        else:
            found.append(Response(cells["student"], time, name, answer, VERDICTS.get(fold(cells.get("correct", "")))))
    return Log(known, found, left_out + table.left_out, table.notes())


def _problem(cells: dict[str, str]) -> Problem:
    key = undo_date(cells["key"])
    return Problem(cells["problem"], (normalise(key),), cells.get("skill", ""), key != cells["key"])
