"""A practice log's columns of outcomes and of times, as numbers."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from swim.core.errors import UserError
from swim.core.spelling import fold
from swim.students.times import read_times
from swim.tables.cells import is_filled, parse_number
from swim.tables.reading import Row, Table

SHOWN, UNKNOWN = -1.0, -2.0
WORDS = {
    1.0: ("correct", "right", "true", "yes", "y", "t", "wahr", "vrai", "verdadero", "✓", "✔"),
    0.0: ("incorrect", "wrong", "false", "no", "n", "f", "falsch", "faux", "falso", "✗", "✘", "error", "bug", "hint"),
    SHOWN: ("study",),
    np.nan: ("-", "."),
}
OUTCOMES = {word: outcome for outcome, words in WORDS.items() for word in words}
LOST_DIGITS = "was rounded by a spreadsheet program. Export the log again, and do not save it from there"
EPOCH_SECONDS = 6e8, 4e9
"""From 1989 to 2096. Other numbers only put rows in order."""


def outcomes(column: pd.Series) -> pd.Series:
    """1, 0, `SHOWN`, `UNKNOWN`, or NaN for an empty cell. Partial credit is not a right answer."""

    def outcome(cell: str) -> float:
        if (score := parse_number(cell)) is not None:
            return float(score == 1) if 0 <= score <= 1 else UNKNOWN
        return OUTCOMES.get(fold(cell), UNKNOWN) if is_filled(cell) else np.nan

    return _spread(column, np.array([outcome(cell) for cell in column.cat.categories]))


def checked_outcomes(table: Table, column: pd.Series) -> pd.Series:
    found = outcomes(column)
    _refuse(table, column, found == UNKNOWN, "is neither right nor wrong. Write 1 or 0, or empty the cell")
    return found


def times(table: Table, column: pd.Series) -> tuple[pd.Series, bool]:
    """Numbers that order the rows, NaN for an empty cell, and whether they are seconds."""
    texts = pd.Series(column.cat.categories, dtype="str")
    texts = texts.where([len(text) > 4 or is_filled(text) for text in texts.tolist()])
    if not texts.count() or parse_number(texts.dropna().iloc[0]) is not None:
        values = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
        _refuse(table, column, _spread(column, texts.str.fullmatch(r"\d[.,]\d{1,5}E\+1\d")), LOST_DIGITS)
        units = [unit for unit in (1, 1e3, 1e6, 1e9) if (values.dropna() / unit).between(*EPOCH_SECONDS).all()]
        values, timed = values / min(units, default=1), bool(units and values.count())
    else:
        values = _seconds(texts, lambda code: _where(table, column, column.cat.codes == code))
        timed = bool(values.min() > EPOCH_SECONDS[0])  # terms such as Fall 2023 only put rows in order
    remedy = "Write every time in one way, such as 2024-03-31 14:05:00"
    _refuse(table, column, _spread(column, texts.notna() & ~np.isfinite(values)), f"is not a time. {remedy}")
    return _spread(column, values), timed


def _seconds(texts: pd.Series, where: Callable[[int], str]) -> pd.Series:
    """pandas reads millions of standard dates far faster."""
    moments = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    if moments.count():
        return (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return pd.Series(read_times(texts.fillna("").tolist(), where, gaps_matter=True), dtype=float)


def _spread(column: pd.Series, by_category: pd.Series | np.ndarray) -> pd.Series:
    return pd.Series(np.asarray(by_category)[column.cat.codes], column.index)


def _refuse(table: Table, column: pd.Series, bad: pd.Series, problem: str) -> None:
    if bad.any():
        raise UserError(f"{_where(table, column, bad)}: {column[bad.idxmax()][:40]!r} {problem}.")


def _where(table: Table, column: pd.Series, rows: pd.Series) -> str:
    return table.where(Row(rows.idxmax(), [], []), column.name)
