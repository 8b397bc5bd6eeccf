"""EFCAMDAT's raw XML and its error-coded CSV, streamed one writing at a time.

The XML is not well-formed, so it is cut up by pattern. No parser sees it: no entity is defined and nothing is fetched.
"""

import csv
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from swim.core.errors import UserError
from swim.core.records import LeftOut
from swim.core.spelling import loose_name
from swim.domains.l2.markup import parse_changes, unescape, without_cdata
from swim.domains.l2.streams import open_text
from swim.domains.l2.writings import Writing
from swim.tables.cells import is_filled, parse_number
from swim.tables.formats import MAX_ROW_CHARACTERS

CSV_COLUMNS = {"writingid", "learnerid", "text"}
CSV_DELIMITERS = ",;\t"
BANDS = ("A1", "A2", "B1", "B2", "C1", "C2")
LEVELS_PER_BAND = 3
CHUNK = 1 << 20

WRITING_START = re.compile(r"(?=<writing[\s>])")
OPENING_TAG = re.compile(r"<(writing|learner|topic|date|grade)\b([^<>]*)>([^<]*)")
ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*["']([^"']*)["']""")
TEXT_START = re.compile(r"<text\b[^<>]*>")
TEXT_END = re.compile(r"</text>|</writing>")


def csv_delimiter(path: Path) -> str | None:
    """None unless the file has the error-coded CSV's columns, and not those of a plain table."""
    with open_text(path) as file:
        header = file.readline(10_000)
    for delimiter in CSV_DELIMITERS:
        names = set(map(loose_name, header.split(delimiter)))
        if names >= CSV_COLUMNS and "textcorrected" not in names:
            return delimiter
    return None


def read_csv(path: Path, delimiter: str) -> Iterator[Writing | LeftOut]:
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    with open_text(path) as file:
        rows, number = csv.reader(file, delimiter=delimiter), 1
        try:
            names = [loose_name(name) for name in next(rows)]
            for number, cells in enumerate(rows, 2):
                if any(cells[len(names) :]) or (any(cells) and len(cells) < len(names)):
                    yield LeftOut(f"{path.name}, row {number}", "it has more or fewer cells than the header")
                elif any(cells):
                    fields = dict(zip(names, map(without_cdata, cells), strict=False))
                    yield _writing(f"{path.name}, row {number}", fields, parse_number(fields["writingid"]))
        except csv.Error as error:
            raise UserError(f"{path}, row {number + 1}: {error}. Close its quotation mark, or remove it.") from error


def read_xml(path: Path) -> Iterator[Writing | LeftOut]:
    for number, element in enumerate(_writing_elements(path), 1):
        where = f"{path.name}, writing {number}"
        head, *body = TEXT_START.split(without_cdata(element), maxsplit=1)
        text, *after = TEXT_END.split("".join(body), maxsplit=1)
        if body and not after:
            yield LeftOut(where, "it is cut off")
            continue
        fields = {"text": text}
        for name, attributes, content in OPENING_TAG.findall(head + "".join(after)):
            fields[name] = content
            fields |= {name + key if key == "id" else key: value for key, value in ATTRIBUTE.findall(attributes)}
        yield _writing(where, fields, _timestamp(fields.get("date", "")))


def _writing_elements(path: Path) -> Iterator[str]:
    """From each `<writing` to the next, since closing tags cannot be relied on."""
    rest = ""
    with open_text(path) as file:
        while chunk := file.read(CHUNK):
            _, *elements = WRITING_START.split(rest + chunk)
            rest = elements.pop() if elements else (rest + chunk)[-len("<writing") :]
            if len(rest) > MAX_ROW_CHARACTERS:
                raise UserError(f"{path} has a <writing> of over {MAX_ROW_CHARACTERS:,} characters. Remove it.")
            yield from elements
    if WRITING_START.match(rest):
        yield rest


def _timestamp(date: str) -> float | None:
    try:
        return datetime.fromisoformat(date.strip()).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _writing(where: str, fields: Mapping[str, str], time: float | None) -> Writing | LeftOut:
    def cell(name: str) -> str:
        value = fields.get(name, "").strip()
        return value.removesuffix(".0") if is_filled(value) else ""

    if time is None:
        return LeftOut(where, "its time cannot be read")
    level, raw = cell("level"), fields["text"] if is_filled(fields["text"]) else ""
    band = BANDS[min((int(level) - 1) // LEVELS_PER_BAND, len(BANDS) - 1)] if re.fullmatch(r"[1-9]\d?", level) else ""
    return Writing(
        where,
        cell("learnerid"),
        time,
        raw,
        partial(parse_changes, raw),
        topic=unescape(cell("topic")),
        level=level,
        band=band,
        unit=cell("unit"),
        nationality=fields.get("nationality", "").strip(),
        grade=parse_number(cell("grade")),
    )
