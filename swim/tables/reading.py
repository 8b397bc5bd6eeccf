"""A user's table, from any format, as text cells under its header."""

import gzip
import json
import re
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, time
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from swim.core.errors import UserError, name_some
from swim.core.rubric import Scale
from swim.core.spelling import fold, loose_name
from swim.tables import formats
from swim.tables.cells import parse_number, parse_score
from swim.tables.header import find_header, usual_width

DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,10})(\.\d{0,5}[1-9]|\.0|,\d{1,2})?")


@dataclass(frozen=True)
class Row:
    """`number` is the row that a spreadsheet program shows (the line, in JSONL). Both lists have one entry a column.

    `cells` are text, and "" when empty. `values` are for writing the row out again: numbers and dates as such.
    """

    number: int
    cells: list[str]
    values: list[Any]


@dataclass(frozen=True)
class Table:
    """`columns` are spelled as in the file. Empty rows and a title above the header are gone."""

    path: Path
    columns: list[str]
    rows: list[Row]
    sheet: str | None = None

    def find(self, name: str) -> int | None:
        """The position of the column with this name, give or take letter case, spacing and punctuation."""
        for spelling in (str.strip, fold, loose_name):
            matches = [i for i, column in enumerate(self.columns) if spelling(column) == spelling(name)]
            if len(matches) > 1:
                raise UserError(f"{self.path} has {len(matches)} columns called {name!r}. Rename all but one.")
            if matches:
                return matches[0]
        return None

    def require(self, name: str, remedy: str) -> int:
        if (position := self.find(name)) is None:
            names = [column.strip() for column in self.columns if column.strip()]
            close = "".join(f" Is it {match!r}?" for match in get_close_matches(name, names, 1))
            listed = name_some((column[:40] for column in names), 20)
            raise UserError(f"{self.path} has no column {name!r}; it has {listed}.{close} {remedy}")
        return position

    def where(self, row: Row, column: int | None = None) -> str:
        place = f"{self.path}, row {row.number}"
        return place if column is None else f"{place}, column {self.columns[column].strip()!r}"

    def score(
        self, row: Row, column: int, scale: Scale, remedy: str = "Correct the cell, or empty it."
    ) -> float | None:
        """None for an unscored cell."""
        try:
            return parse_score(row.cells[column], scale)
        except ValueError as error:
            raise UserError(f"{self.where(row, column)}: {error}. {remedy}") from error


def read_table(path: str | Path, sheet: str | None = None, expect: Collection[str] = ()) -> Table:
    """Read CSV, TSV, xlsx, JSONL or Parquet, plain or gzipped, by the file's suffix.

    Args:
        path: The file.
        sheet: The sheet of a workbook. Needed only if several could be the table.
        expect: Names that the header may have. They settle which row, and which sheet, it is in.
    """
    path = Path(path)
    require_table_file(path)
    formats.refuse_size(path, path.stat().st_size)
    try:
        table = _read(path, sheet, {loose_name(name) for name in expect})
    except (OSError, EOFError, ValueError, KeyError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(
            f"{path} cannot be read as a {path.suffix} file ({error}). Save it again, without a password."
        ) from error
    if not table.rows:
        raise UserError(f"{path} has no rows under a header. It needs column names, then one row for each entry.")
    return table


def require_table_file(path: Path) -> None:
    if not path.is_file():
        raise UserError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}. Name the table's file.")


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _read(path: Path, sheet: str | None, expect: set[str]) -> Table:
    suffix = path.suffix.lower()
    if suffix == ".gz":
        return _unzipped(path, sheet, expect)
    if suffix in DELIMITED_SUFFIXES:
        rows = _filled_rows(path, formats.delimited_rows(path))
        return _with_numbers(_under_header(path, _from_header(rows, expect), refuse_wide=True))
    if suffix in (".xlsx", ".xlsm"):
        sheets = [
            replace(_under_header(path, _from_header(_filled_rows(path, rows), expect)), sheet=name)
            for name, rows in formats.xlsx_sheets(path)
        ]
        return _choose_sheet(path, sheets, sheet, expect)
    if suffix in (".jsonl", ".ndjson"):
        return _under_header(path, _filled_rows(path, formats.jsonl_rows(path)))
    if suffix == ".parquet":
        return _under_header(path, _filled_rows(path, formats.parquet_rows(path)))
    raise UserError(f"{path} is not a kind of table that swim reads. Save it as .xlsx, .csv, .tsv, .jsonl or .parquet.")


def _unzipped(path: Path, sheet: str | None, expect: set[str]) -> Table:
    with gzip.open(path) as file:
        content = file.read(formats.MAX_FILE_BYTES + 1_000_000)
    formats.refuse_size(path, len(content))
    with TemporaryDirectory() as folder:
        (plain := Path(folder, path.stem)).write_bytes(content)
        try:
            return replace(_read(plain, sheet, expect), path=path)
        except UserError as error:
            raise UserError(str(error).replace(str(plain), str(path))) from error


def _filled_rows(path: Path, numbered: formats.NumberedRows) -> list[Row]:
    rows: list[Row] = []
    for number, values in numbered:
        cells = [cell_text(value) for value in values]
        if sum(map(len, cells)) > formats.MAX_ROW_CHARACTERS:
            raise UserError(
                f"{path}, row {number} is over the limit of {formats.MAX_ROW_CHARACTERS:,} characters. Shorten it."
            )
        if any(map(str.strip, cells)):
            formats.refuse_row_count(path, len(rows))
            rows.append(Row(number, cells, values))
    return rows


def _from_header(rows: list[Row], expect: set[str]) -> list[Row]:
    if not rows:
        return rows
    position, names = find_header([row.cells for row in rows], expect)
    return [replace(rows[position], cells=names), *rows[position + 1 :]]


def _refuse_shifted(path: Path, rows: list[Row]) -> None:
    """A stray separator, as in `Smith, Jr.`, moves the rest of its row. What it pushes out may be an empty cell."""
    named, usual = len(rows[0].cells), usual_width(row.cells for row in rows)
    for row in rows:
        pushed_out_blank = len(row.cells) > max(named, usual) and row.cells[named - 1].strip()
        if pushed_out_blank or any(map(str.strip, row.cells[named:])):
            raise UserError(
                f"{path}, row {row.number} has {len(row.cells)} cells, but the header (row {rows[0].number}) has "
                f"{named}. Put quotes around any cell that holds the separator, or save the table as .xlsx."
            )


def _under_header(path: Path, rows: list[Row], refuse_wide: bool = False) -> Table:
    if not rows:
        return Table(path, [], [])
    if refuse_wide:
        _refuse_shifted(path, rows)
    used = sorted({i for row in rows for i, cell in enumerate(row.cells) if cell.strip()})

    def pick(entries: list[Any], empty: Any) -> list[Any]:
        return [entries[i] if i < len(entries) else empty for i in used]

    body = [Row(row.number, pick(row.cells, ""), pick(row.values, None)) for row in rows[1:]]
    return Table(path, pick(rows[0].cells, ""), body)


def _with_numbers(table: Table) -> Table:
    """Text files have no types. A column holds numbers if that respells none of them, as it would 007 or 1E5."""
    for column in range(len(table.columns)):
        numeric = all(PLAIN_NUMBER.fullmatch(row.cells[column]) for row in table.rows if row.cells[column])
        for row in table.rows:
            cell = row.cells[column]
            row.values[column] = parse_number(cell) if numeric else cell or None
    return table


def _choose_sheet(path: Path, sheets: list[Table], name: str | None, expect: set[str]) -> Table:
    if name is not None:
        if named := [table for table in sheets if fold(table.sheet or "") == fold(name)]:
            return named[0]
        raise UserError(f"{path} has no sheet {name!r}. Name one of {name_some(table.sheet for table in sheets)}.")

    def promise(table: Table) -> tuple[bool, int, bool]:
        return bool(table.rows), len(expect.intersection(map(loose_name, table.columns))), len(table.columns) > 1

    best = max(map(promise, sheets), default=None)
    likely = [table for table in sheets if table.rows and promise(table) == best]
    if len(likely) > 1:
        raise UserError(
            f"{path} has a table on each of the sheets {name_some(table.sheet for table in likely)}. Name one "
            "(--sheet, or `sheet:` in rubric.yaml), or copy their rows onto one sheet."
        )
    return likely[0] if likely else Table(path, [], [])
