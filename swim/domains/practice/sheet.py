"""A table's columns as categories of text. Long text files are streamed, so their size has no limit."""

import codecs
import csv
import gzip
import io
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from pathlib import Path

import ftfy
import pandas as pd
import pyarrow as pa

from swim.core.errors import UserError
from swim.core.spelling import clean_text
from swim.tables.reading import DELIMITED_SUFFIXES, Table, read_table, require_table_file

STREAMED_BYTES = 1_000_000
TITLE_ROWS = 20
HEADER_CHARACTERS = 100_000
BATCH_ROWS = 2_000


@dataclass(frozen=True)
class Sheet:
    """`table` has the header, and has no rows if the file is streamed.

    `read` gives the columns at some places, labelled by place and indexed by the row that a spreadsheet shows.
    """

    table: Table
    read: Callable[[Sequence[int]], pd.DataFrame]


def open_sheet(path: Path, expect: Collection[str], is_header: Callable[[list[str]], bool]) -> Sheet:
    require_table_file(path)
    is_text = Path(path.name.lower().removesuffix(".gz")).suffix in DELIMITED_SUFFIXES
    if is_text and (path.suffix.lower() == ".gz" or path.stat().st_size > STREAMED_BYTES):
        lines = list(islice(_lines(path), TITLE_ROWS))
        for (number, line), delimiter in product(enumerate(lines, 1), "\t;,"):
            table = Table(path, next(csv.reader([_text(line[:HEADER_CHARACTERS])], delimiter=delimiter), []), [])
            if is_header(table.columns):
                return Sheet(table, partial(_stream, table, number, delimiter))
    table = read_table(path, expect=expect)
    return Sheet(table, partial(_pick, table))


def respelled(column: pd.Series, spell: Callable[[str], str]) -> pd.Series:
    """Each distinct text is spelled once, however long the column."""
    codes, texts = pd.factorize(pd.Series([spell(text) for text in column.cat.categories.tolist()], dtype="str"))
    return pd.Series(pd.Categorical.from_codes(codes[column.cat.codes], texts), column.index)


def _pick(table: Table, places: Sequence[int]) -> pd.DataFrame:
    cells = {place: pa.array(row.cells[place] for row in table.rows) for place in places}
    return _frame(cells, [row.number for row in table.rows], clean_text)


def _stream(table: Table, header: int, delimiter: str, places: Sequence[int], quoted: bool = True) -> pd.DataFrame:
    mark = '"' if quoted else None
    rows = csv.reader(islice(_lines(table.path), header, None), delimiter=delimiter, quotechar=mark, strict=True)
    chunks: dict[int, list[pa.Array]] = {place: [] for place in places}
    count, width = 0, len(table.columns)
    try:
        while batch := list(islice(rows, BATCH_ROWS)):
            if set(map(len, batch)) != {width}:
                batch = [_fitted(table, header + count + i, row) for i, row in enumerate(batch, 1)]
            for place, column in chunks.items():
                column.append(pa.array([row[place] for row in batch], pa.large_string()))
            count += len(batch)
    except csv.Error as error:
        if quoted and delimiter == "\t":  # DataShop quotes nothing, so there a quotation mark is part of the text
            return _stream(table, header, delimiter, places, quoted=False)
        raise UserError(
            f"{table.path}, at or before line {header + rows.line_num}: a cell opens with a quotation mark but does "
            'not end with one. Put the whole cell in quotes and double those inside it ("").'
        ) from error
    columns = {place: pa.chunked_array(column, pa.large_string()) for place, column in chunks.items()}
    return _frame(columns, range(header + 1, header + 1 + count), lambda cell: clean_text(_text(cell)))


def _frame(columns: Mapping[int, pa.Array], numbers: Sequence[int], spell: Callable[[str], str]) -> pd.DataFrame:
    texts = {place: respelled(cells.dictionary_encode().to_pandas(), spell) for place, cells in columns.items()}
    frame = pd.DataFrame(texts).set_axis(numbers)
    return frame[(frame != "").any(axis=1)]


def _fitted(table: Table, number: int, cells: list[str]) -> list[str]:
    width = len(table.columns)
    if any(map(str.strip, cells[width:])):
        raise UserError(
            f"{table.path}, row {number} has {len(cells)} cells, but the header has {width}. "
            "Put quotes around any cell that holds the separator."
        )
    return cells + [""] * (width - len(cells))


def _lines(path: Path) -> Iterator[str]:
    """With a character for each byte, as a log that grew over years may mix encodings. `_text` reads its cells."""
    try:
        with gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                yield from (line.encode().decode("latin-1") for line in io.TextIOWrapper(file, "utf-16", newline=""))
            else:
                yield from io.TextIOWrapper(file, "latin-1", newline="")
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise UserError(f"{path} cannot be read to its end ({error}). Export it again.") from error


def _text(raw: str) -> str:
    return raw if raw.isascii() else ftfy.guess_bytes(raw.encode("latin-1"))[0].removeprefix("\ufeff")
