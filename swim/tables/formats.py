"""The rows of each table format, numbered as its user sees them, before any is taken for the header."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import chardet

from swim.core.errors import UserError

MAX_FILE_BYTES = 300_000_000
MAX_ROWS = 200_000
MAX_ROW_CHARACTERS = 1_000_000
SAMPLE_ROWS = 50
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258", "cp874"),
    *("cp932", "cp949", "gb18030", "big5", "mac_roman"),
)
"""Those in which spreadsheet programs save text."""

# A spreadsheet program would run these as formulas, so we write an apostrophe in front and read it away again.
FORMULA_START = re.compile(r"'*\s*[=+\-@]")
QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
XLSX_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2}|FFF[EF])_")

NumberedRows = Iterator[tuple[int, list[Any]]]


def refuse_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UserError(
            f"{path} holds {size / 1e6:,.0f} MB; the limit is {MAX_FILE_BYTES / 1e6:.0f} MB. "
            "Remove the rows or columns that you do not need."
        )


def refuse_row_count(path: Path, count: int) -> None:
    if count > MAX_ROWS:
        raise UserError(f"{path} has more than {MAX_ROWS:,} rows, which is the limit. Use a sample of them.")


def decode(path: Path, content: bytes | None = None) -> str:
    """The file's text, or that of `content`, which was unpacked from it."""
    content = path.read_bytes() if content is None else content
    found = chardet.detect(content, max_bytes=MAX_FILE_BYTES, prefer_superset=True, include_encodings=ENCODINGS)
    if found["encoding"] is None:
        raise UserError(f"{path} is not a text file, whatever its name says. Save it as UTF-8, or a table as .xlsx.")
    return content.decode(found["encoding"], errors="replace")  # Kaggle's ASAP table has bytes that cp1252 lacks


def delimited_rows(path: Path) -> NumberedRows:
    text = decode(path)
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    delimiter = _find_delimiter(text[:MAX_ROW_CHARACTERS])
    records = _tab_lines(text) if delimiter == "\t" and not _is_well_quoted(text, delimiter) else None
    number = 0
    try:
        for number, cells in enumerate(records or _split(text, delimiter, strict=True), 1):
            yield number, [cell[1:] if cell[:1] == "'" and FORMULA_START.match(cell) else cell for cell in cells]
    except csv.Error as error:
        if "field limit" in str(error):
            raise UserError(
                f"{path}, row {number + 1}: a cell runs past the limit of {MAX_ROW_CHARACTERS:,} characters a row. "
                "Shorten it, or close its quotation mark."
            ) from error
        raise UserError(
            f"{path}, row {number + 1}: a cell opens with a quotation mark but does not end with one. "
            'Put the whole cell in quotes and double those inside it (""), or save the table as .xlsx.'
        ) from error


def _split(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _is_well_quoted(text: str, delimiter: str) -> bool:
    try:
        deque(islice(_split(text, delimiter, strict=True), MAX_ROWS), maxlen=0)
    except csv.Error:
        return False
    return True


def _tab_lines(text: str) -> Iterator[list[str]] | None:
    """If every line has the same number of tabs, each is a row, and a stray quotation mark is part of the text."""
    lines = text.replace("\r\n", "\n").split("\n", 2 * MAX_ROWS)
    if len({line.count("\t") for line in lines if line.strip()}) > 1 or any("\r" in line for line in lines):
        return None
    return ([c[1:-1].replace('""', '"') if QUOTED.fullmatch(c) else c for c in line.split("\t")] for line in lines)


def _find_delimiter(sample: str) -> str:
    """The one that gives most rows the same width. csv.Sniffer is misled by the commas in essays and by titles."""

    def regularity(delimiter: str) -> float:
        widths = [len(cells) for cells in islice(filter(None, _split(sample, delimiter, strict=False)), SAMPLE_ROWS)]
        return max(Counter(width for width in widths if width > 1).values(), default=0) / max(len(widths), 1)

    best = max("\t;,", key=regularity)
    return best if regularity(best) > 0.25 else ","


def xlsx_sheets(path: Path) -> Iterator[tuple[str, NumberedRows]]:
    """The visible sheets by name. Formulas give the values that were saved with them."""
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        refuse_size(path, sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml")))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which we do not read
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs record them wrongly, which would drop rows
                    yield sheet.title, enumerate(([_xlsx_value(cell) for cell in row] for row in sheet.rows), 1)


def _xlsx_value(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return XLSX_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), cell.value)
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # an id that Excel shows as 007
    return cell.value


def jsonl_rows(path: Path) -> NumberedRows:
    """Row 0 is the keys. The keys of a nested object become columns such as `scores.ideas`."""
    records: dict[int, dict[str, Any]] = {}
    for number, line in enumerate(io.StringIO(decode(path), newline=None), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(f"{path}, row {number}: not a JSON object. JSONL has one whole {{...}} on each line.")
        records[number] = _flatten(record)
        refuse_row_count(path, len(records))
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    yield 0, keys
    for number, record in records.items():
        yield number, [record.get(key) for key in keys]


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= {f"{key}.{inner}": item for inner, item in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def parquet_rows(path: Path) -> NumberedRows:
    """Row 0 is the column names."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        refuse_row_count(path, file.metadata.num_rows)
        refuse_size(path, sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))
        table = file.read().flatten()
    yield 0, table.column_names
    yield from enumerate(map(list, zip(*(column.to_pylist() for column in table.columns), strict=True)), 1)
