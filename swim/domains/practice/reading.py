"""From a user's practice log, in any of its layouts, to a row for each answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from swim.core.errors import UserError, name_some
from swim.core.spelling import fold
from swim.domains.practice import layouts
from swim.domains.practice.cells import SHOWN, checked_outcomes, times
from swim.domains.practice.layouts import NAMES, Layout
from swim.domains.practice.sheet import Sheet, open_sheet, respelled
from swim.tables.cells import is_filled

TEXTS = "student", "problem", "skill", "answer", "keys", "unit"
NO_ANSWER = "[timeout]"


@dataclass(frozen=True)
class PracticeLog:
    """`rows` has each student's attempts together and oldest first, indexed by their row in the file.

    Its columns are `time`, `right` (1, 0, or NaN if the problem was only shown) and those of `TEXTS`, which are empty
    where the file says nothing. `keys` has a `|` between the accepted answers. If the log is not `timed`, `time` counts
    a student's attempts, and otherwise it is in seconds. A model of such a log must be asked by that count too.
    `left_out` has the numbers of the unused rows by reason.
    """

    layout: Layout
    rows: pd.DataFrame
    timed: bool
    left_out: dict[str, np.ndarray]
    notes: list[str]


def recognise(path: str | Path) -> Layout | None:
    """None for a table of anything else. Of a long text file with a row for each answer, only the top is read."""
    return layouts.layout_of(_open(Path(path), {}), {})


def read_practice(path: str | Path, columns: Mapping[str, str] | None = None) -> PracticeLog:
    """`columns` gives the user's own name for a field of `NAMES`, such as {"student": "Pupil"}."""
    renamed = columns or {}
    sheet = _open(Path(path), renamed)
    places = layouts.find_fields(sheet.table, renamed)
    if (layout := layouts.layout_of(sheet, renamed)) is None:
        for field in ("student", "right", "problem"):
            if field not in places:
                remedy = (
                    f"Rename a column, or give --data.columns.{field} NAME. A wide table needs three items or more."
                )
                sheet.table.require("correct" if field == "right" else field, remedy)
    rows, notes = _wide(sheet, places) if layout == "wide" else _long(sheet, places, renamed)
    timed = "time" in rows
    for field in TEXTS:
        if field not in rows:
            rows[field] = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), [""])
    spellings: dict[str, str] = {}
    rows["student"] = respelled(rows["student"], lambda name: spellings.setdefault(fold(name), name))
    rows, left_out = _usable(rows)
    if rows.empty:
        raise UserError(f"{path} holds no answer that can be used ({name_some(left_out) or 'it has no rows'}).")
    keys = [rows[field] for field in ("order", "time") if field in rows]
    rows = rows.iloc[np.lexsort([*keys, rows["student"].factorize()[0]])]
    if not timed:
        rows["time"] = rows.groupby("student").cumcount().to_numpy(float)
        notes.append(
            "No column holds dates, so students do not forget. If one holds seconds, give --data.columns.time."
        )
        notes += [] if keys else ["Answers are taken to run oldest first."]
    rows["right"] = rows["right"].where(rows["right"] != SHOWN)
    return PracticeLog(layout or "long", rows[["time", "right", *TEXTS]], timed, left_out, notes)


def _open(path: Path, renamed: Mapping[str, str]) -> Sheet:
    expected = [*renamed.values(), *" ".join(NAMES.values()).split()]
    return open_sheet(path, expected, lambda names: layouts.names_a_log(names, renamed))


def _long(sheet: Sheet, places: dict[str, int], renamed: Mapping[str, str]) -> tuple[pd.DataFrame, list[str]]:
    table = sheet.table
    models = [] if "skill" in renamed else layouts.datashop_skills(table)
    cells = sheet.read(sorted({*places.values(), *models}))
    if models:  # the coarsest pools the most practice
        places["skill"] = min(models, key=lambda place: (cells[place].nunique() < 2, cells[place].nunique()))
    rows = pd.DataFrame({field: cells[place] for field, place in places.items()})
    if "problem" not in rows:
        rows["problem"] = rows["skill"]
    rows["right"] = checked_outcomes(table, cells[places["right"]])
    if "order" in rows:
        rows["order"], _ = times(table, cells[places["order"]])
    if "time" in rows:
        rows["time"], are_dates = times(table, cells[places["time"]])
        if not (are_dates or "time" in renamed):  # small numbers are as often how long an answer took
            del rows["time"], places["time"]
    if "skill" in rows:
        rows["skill"] = respelled(rows["skill"], lambda label: label if is_filled(label) else "")
    if "step" in rows:
        rows["problem"] = layouts.join_steps(rows["problem"], rows["step"])
    if models:
        rows["skill"] = layouts.pool_skills(rows["skill"], rows["problem"])
    if "answer" in rows:
        rows["answer"] = respelled(rows["answer"], lambda answer: "" if answer == NO_ANSWER else answer)
    if "keys" in rows:
        rows["keys"] = respelled(rows["keys"], lambda keys: "|".join(map(str.strip, keys.split("|"))))
    read = ", ".join(f"{field} from {table.columns[place].strip()!r}" for field, place in places.items())
    return rows, [f"{table.path.name}: {read}."]


def _wide(sheet: Sheet, places: dict[str, int]) -> tuple[pd.DataFrame, list[str]]:
    table = sheet.table
    items = [place for place in layouts.item_columns(sheet) if place != places.get("student")]
    names = [table.columns[place].strip() for place in items]
    if len(set(names) - {""}) < len(names):
        raise UserError(f"{table.path} has item columns with the same name, or with none. Give each its own.")
    cells = sheet.read(range(len(table.columns)))
    first_names_them = 0 not in items and cells[0].is_unique
    named = places.get("student", 0 if first_names_them else None)
    who = "row " + cells.index.astype(str) if named is None else cells[named]
    marks = np.column_stack([checked_outcomes(table, cells[place]) for place in items])
    columns = {"student": pd.Categorical(who).repeat(len(items)), "problem": pd.Categorical(names * len(cells))}
    rows = pd.DataFrame(columns | {"right": marks.ravel()}, cells.index.repeat(len(items)))
    return rows, [f"{table.path.name}: a row for each student, and {len(items)} items: {name_some(names)}."]


def _usable(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    faults = {f"no {field}": rows[field] == "" for field in ("student", "problem")}
    faults["no outcome"] = rows["right"].isna()
    if "time" in rows:
        faults["no time"] = rows["time"].isna()
    if "attempt" in rows:
        faults["a later attempt at the same step"] = ~rows["attempt"].isin(["", "1", "1.0"])
    if "order" in rows:  # ASSISTments writes an answer once for each of its problem's skills
        same = rows.duplicated([field for field in ("student", "problem", "order", "time") if field in rows])
        faults["the same answer again"] = same & rows["order"].notna()
    kept, left_out = np.ones(len(rows), bool), {}
    for reason, fault in faults.items():
        if (dropped := kept & fault.to_numpy()).any():
            left_out[reason] = rows.index[dropped].to_numpy()
            kept &= ~dropped
    return rows[kept], left_out
