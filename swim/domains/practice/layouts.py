"""The three layouts of a practice log, and where each keeps what."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import pandas as pd

from swim.core.errors import UserError, name_some
from swim.core.spelling import loose_name
from swim.domains.practice.cells import UNKNOWN, outcomes
from swim.domains.practice.sheet import Sheet, respelled
from swim.tables.reading import Table

Layout = Literal["datashop", "long", "wide"]

NAMES = {
    "student": "anon_student_id student student_id user_id user_xid user learner learner_id pupil name",
    "right": "outcome first_attempt correct is_correct correctness answered_correctly discrete_score right",
    "problem": "problem_name problem_text problem question item problem_id item_id question_id content_id",
    "skill": "skill_name skill skill_id kc concept topic sequence_id",
    "time": "timestamp datetime start_time first_transaction_time step_start_time created_at date time end_time",
    "order": "order_id log_id problem_log_id order trial",
    "answer": "input answer_text response answer",
    "keys": "cf_correct_answer correct_answer key",
    "unit": "level_unitname unit phase",
    "step": "step_name",
    "attempt": "attempt_at_step",
}
"""Each field's usual names, the best first. No other column is read: DataShop's `Condition Name`, latencies and
feedback, like ASSISTments' counts of hints and attempts, would give the outcome away."""

NOT_ITEMS = re.compile(r"gender|sex|(is)?(fe)?male|group|treat(ed|ment)|condition|pass(ed)?|consent|total|sum|score")
NUMBERED = re.compile(r"^\d+(-\d+)? ")
FEWEST_ITEMS = 3
ESSAY_CHARACTERS = 200


def find_fields(table: Table, renamed: Mapping[str, str]) -> dict[str, int]:
    """The place of each field that the table has."""
    if unknown := [field for field in renamed if field not in NAMES]:
        raise UserError(f"--data.columns names {name_some(unknown)}, but the fields are {name_some(NAMES, 20)}.")
    places = {field: table.require(name, f"Correct --data.columns.{field}.") for field, name in renamed.items()}
    present = {loose_name(column) for column in table.columns}
    for field, names in NAMES.items():
        usual = (name for name in names.split() if loose_name(name) in present)
        place = None if field in places else next(map(table.find, usual), None)
        if place is not None and place not in places.values():
            places[field] = place
    return places


def names_a_log(columns: Sequence[str], renamed: Mapping[str, str]) -> bool:
    """Whether a header is that of a table with a row for each answer."""
    present = {loose_name(column[:200]) for column in columns}

    def has(field: str) -> bool:
        return any(
            loose_name(name) in present for name in ([renamed[field]] if field in renamed else NAMES[field].split())
        )

    return has("student") and has("right") and (has("problem") or has("skill"))


def layout_of(sheet: Sheet, renamed: Mapping[str, str]) -> Layout | None:
    if names_a_log(sheet.table.columns, renamed):
        return "datashop" if "anonstudentid" in map(loose_name, sheet.table.columns) else "long"
    if any(len(cell) > ESSAY_CHARACTERS for row in sheet.table.rows[:100] for cell in row.cells):
        return None
    return "wide" if len(item_columns(sheet)) >= max(FEWEST_ITEMS, len(sheet.table.columns) / 3) else None


def item_columns(sheet: Sheet) -> list[int]:
    """Those of a wide table in which nearly every filled cell is right or wrong."""
    places = [i for i, name in enumerate(sheet.table.columns) if not NOT_ITEMS.fullmatch(loose_name(name))]
    cells = sheet.read(range(len(sheet.table.columns)))
    found = {place: outcomes(cells[place]).dropna() for place in places}
    return [place for place, marks in found.items() if (marks != UNKNOWN).mean() > 0.8]


def datashop_skills(table: Table) -> list[int]:
    """The columns of the knowledge-component models, apart from the two that DataShop adds to every export."""
    return [i for i, name in enumerate(table.columns) if re.match(r"KC ?\((?!Single-KC|Unique-step)", name, re.I)]


def pool_skills(skill: pd.Series, problem: pd.Series) -> pd.Series:
    """Labels lose their leading numbers if those alone put one problem under several labels."""
    plain = respelled(skill, lambda label: NUMBERED.sub("", label))
    numbered, pooled = (labels.groupby(problem).nunique().max() for labels in (skill, plain))
    return plain if pooled == 1 < numbered else skill


def join_steps(problem: pd.Series, step: pd.Series) -> pd.Series:
    """Each step of a problem is a problem of its own, unless its name only repeats the problem's."""
    codes, pairs = pd.MultiIndex.from_arrays([problem, step]).factorize()
    texts = [name if NUMBERED.sub("", part) in ("", name) else f"{name}: {part}" for name, part in pairs]
    return pd.Series(pd.Categorical(texts)[codes], problem.index)
