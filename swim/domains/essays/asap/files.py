"""Opens ASAP's files, on disk or inside a zip archive."""

import csv
import io
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable
from importlib.resources.abc import Traversable
from typing import Any
from zipfile import BadZipFile
from zipfile import Path as ZipPath

from swim.core.errors import UserError, name_some

KAGGLE_PAGE = "https://www.kaggle.com/competitions/asap-aes/data"
FETCH_AGAIN = "Download it again, and do not save it from a spreadsheet program."
MAX_MEGABYTES = 256

Row = dict[str, str]


def read_bytes(file: Traversable) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read((MAX_MEGABYTES << 20) + 1)
    except (OSError, BadZipFile, zlib.error) as error:
        raise UserError(f"Cannot read {file}: {error}") from error
    if len(content) > MAX_MEGABYTES << 20:
        raise UserError(f"{file} is over {MAX_MEGABYTES} MB, so it is no part of ASAP. Check --data.path.")
    return content


def read_text(file: Traversable, encoding: str = "utf-8") -> str:
    try:
        return read_bytes(file).removeprefix(BOM_UTF8).decode(encoding)
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not {encoding} text. {FETCH_AGAIN}") from error


def open_zip(file: Traversable) -> Traversable:
    content = io.BytesIO(read_bytes(file))
    content.name = str(file)  # Messages about a member then show which archive it is in.
    try:
        return ZipPath(content)
    except BadZipFile as error:
        raise UserError(f"{file} is not a whole zip archive. Download it again.") from error


def read_rows(file: Traversable, required: Iterable[str], encoding: str = "utf-8", **dialect: Any) -> list[Row]:
    """Rows by snake_case column name. Unlike pandas, this refuses a short row, the sign of a truncated file."""
    reader = csv.reader(io.StringIO(read_text(file, encoding), newline=""), strict=True, **dialect)
    rows = []
    try:
        header = [column_name(title) for title in next(reader, [])]
        if missing := [column for column in required if column not in header]:
            raise UserError(f"{file} has no column {name_some(missing)}. {FETCH_AGAIN}")
        for cells in filter(any, reader):
            if len(cells) != len(header):
                raise csv.Error(f"{len(cells)} fields instead of {len(header)}")
            rows.append(dict(zip(header, map(str.strip, cells), strict=True)))
    except csv.Error as error:
        raise UserError(f"{file} is cut off or damaged at line {reader.line_num} ({error}). {FETCH_AGAIN}") from error
    return rows


def column_name(title: str) -> str:
    """Prompt-1.csv has `EssayID` where the other ASAP++ files have `Essay ID`."""
    return title.strip().lower().replace(" ", "_").replace("essayid", "essay_id")
