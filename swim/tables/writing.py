"""Writing a table in which text stays text."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Any

from swim.core.errors import UserError
from swim.core.runs import drafted
from swim.tables.formats import FORMULA_START
from swim.tables.reading import cell_text

EXCEL_CELL_CHARACTERS = 32_767
EXCEL_DIGITS = 15
# What XML cannot hold, and an underscore that would otherwise be read as the start of an escape.
NEEDS_XLSX_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

Rows = list[Sequence[Any]]


class CellTooLong(Exception):
    """Says where the cell is."""


def check_writable(path: str | Path) -> None:
    """Call this before slow work, so that a mistake in the file's name does not waste it."""
    if Path(path).suffix.lower() not in WRITERS:
        raise UserError(f"Cannot write {path}: its name must end in one of {', '.join(WRITERS)}.")
    if Path(path).is_dir():
        raise UserError(f"Cannot write {path}: it is a folder. Name a file.")


def write_table(path: str | Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Replace the file in one step, in the format of its suffix. A row has one value a column; None is empty."""
    path = Path(path)
    check_writable(path)
    try:
        with drafted(path) as draft:
            WRITERS[path.suffix.lower()](draft, columns, list(rows))
    except CellTooLong as error:
        raise UserError(
            f"Cannot write {path}: {error} is over Excel's limit of {EXCEL_CELL_CHARACTERS:,} characters. "
            "Write a .csv, .jsonl or .parquet file instead."
        ) from error
    except OSError as error:
        raise UserError(
            f"Cannot write {path} ({error.strerror}). Close it if another program has it open, or name another place."
        ) from error


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and isfinite(value)


def _write_delimited(delimiter: str, path: Path, columns: Sequence[str], rows: Rows) -> None:
    def guarded(value: Any) -> Any:
        if _is_number(value):
            return value
        text = cell_text(value)
        return f"'{text}" if FORMULA_START.match(text) else text

    # Without the byte-order mark, Excel takes UTF-8 for the local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([guarded(value) for value in row] for row in [columns, *rows])


def _xlsx_value(value: Any) -> Any:
    if isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None):
        return value
    if _is_number(value) and abs(value) < 10**EXCEL_DIGITS:
        return value
    return NEEDS_XLSX_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value)) or None


def _write_xlsx(path: Path, columns: Sequence[str], rows: Rows) -> None:
    from openpyxl import Workbook

    book = Workbook()
    sheet = book.active
    sheet.freeze_panes = "A2"
    for number, row in enumerate([columns, *rows], 1):
        for position, value in enumerate(map(_xlsx_value, row)):
            if isinstance(value, str) and len(value) > EXCEL_CELL_CHARACTERS:  # openpyxl would cut it silently
                raise CellTooLong(f"row {number}, column {columns[position]!r}")
            cell = sheet.cell(number, position + 1, value)
            if isinstance(value, str):
                cell.data_type = "s"
                if FORMULA_START.match(value):
                    cell.quotePrefix = True  # keeps it text even after the cell is edited
    book.save(path)


def _unique(columns: Sequence[str]) -> list[str]:
    """Records have one value a name, so a repeated header gets a number."""
    names: list[str] = []
    for column in columns:
        name, count = column, 1
        while name in names or (count > 1 and name in columns):
            count += 1
            name = f"{column}_{count}"
        names.append(name)
    return names


def _write_jsonl(path: Path, columns: Sequence[str], rows: Rows) -> None:
    names = _unique(columns)
    with path.open("w", encoding="utf-8") as file:
        for row in rows:
            record = {name: value if value == value else None for name, value in zip(names, row, strict=True)}
            file.write(json.dumps(record, default=cell_text) + "\n")


def _write_parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    import pyarrow
    from pyarrow import parquet

    def array(values: list[Any]) -> Any:
        try:
            return pyarrow.array(values)
        except (pyarrow.ArrowException, OverflowError):  # a spreadsheet's column may mix types
            return pyarrow.array([cell_text(value) or None for value in values])

    arrays = [array([row[position] for row in rows]) for position in range(len(columns))]
    parquet.write_table(pyarrow.table(arrays, names=_unique(columns)), path)


WRITERS: dict[str, Callable[[Path, Sequence[str], Rows], None]] = {
    ".xlsx": _write_xlsx,
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".jsonl": _write_jsonl,
    ".parquet": _write_parquet,
}
