"""How a typed answer is spelt, and what it is worth."""

import calendar
import html
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from swim.core.spelling import fold

DECIMAL = re.compile(r"([+-]?)(\d*)(?:\.(\d*))?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
SCIENTIFIC = re.compile(r"-?\d(\.\d+)?e[+-]\d\d")
DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+")
QUANTITY = re.compile(r"(?<![\w.])(-?(?:\d{1,15}(?:\.\d{1,15})?|\.\d{1,15}))(?: ?/ ?(\d{1,15}))?( ?%)?(?!\d)")
MIXED = re.compile(r"(?<![\w.])(-?)(\d{1,15}) (\d{1,15}/\d{1,15})(?!\d)")
COMMA_NUMBER = re.compile(r"([+-]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)),(\d+)( ?%)?")
SMALL_FRACTION = re.compile("[¼-¾⅐-⅞]|[⁰¹²³⁴-⁹]+\N{FRACTION SLASH}")
POWER = re.compile("⁻?[⁰¹²³⁴-⁹]++(?!\N{FRACTION SLASH})")
LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
TAG = re.compile(r"</?[a-z][a-z0-9-]+(?:\s[^<>]*)?/?>|</?p>")
MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
DAY_MONTH = re.compile(rf"(\d{{1,2}})-({'|'.join(MONTHS)})")
MONTH_YEAR = re.compile(rf"({'|'.join(MONTHS)})-(\d{{2}})")


def normalise(answer: str) -> str:
    """Without markup, case or spacing, and a number in its shortest decimal spelling: `.50` and `0,5` as `0.5`."""
    text = _in_plain_signs(html.unescape(TAG.sub("", answer)))
    text = re.sub(r" ?([-+*/=:,^()<>%]) ?", r"\1", text).removesuffix(".")
    if SCIENTIFIC.fullmatch(text):  # as a spreadsheet writes it
        text = f"{Decimal(text):f}"
    elif THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    elif DECIMAL_COMMA.fullmatch(text) and text.lstrip("+-").startswith(("0,", ",")):  # 1,2 may be a list
        text = text.replace(",", ".")
    if not ((number := DECIMAL.fullmatch(text)) and (number[2] or number[3])):
        return text
    digits = f"{number[2].lstrip('0') or 0}.{number[3] or ''}".rstrip("0").rstrip(".")
    return f"-{digits}" if number[1] == "-" and digits != "0" else digits


def with_point(answer: str) -> str:
    """Normalised, taking a comma for the decimal mark: `1,5` as `1.5`, `1,234` as `1.234` and `1.234,5` as `1234.5`."""
    found = COMMA_NUMBER.fullmatch(_in_plain_signs(answer))
    return normalise(f"{found[1].replace('.', '')}.{found[2]}{found[3] or ''}" if found else answer)


def prefer_commas(cells: Iterable[str]) -> bool:
    """Whether more of these numbers have a comma than a point for their decimal mark. `1,234` says nothing."""
    clear = [cell for cell in cells if not THOUSANDS.fullmatch(cell)]
    return sum(bool(COMMA_NUMBER.fullmatch(cell)) - bool("." in cell and DECIMAL.fullmatch(cell)) for cell in clear) > 0


def undo_date(key: str) -> str:
    """The fraction that a spreadsheet took for a date: `6-May` was 5/6, and `Jan-40` was 1/40."""
    if found := DAY_MONTH.fullmatch(key.strip().lower()):
        return f"{MONTHS[found[2]]}/{int(found[1])}"
    if found := MONTH_YEAR.fullmatch(key.strip().lower()):
        return f"{MONTHS[found[1]]}/{int(found[2])}"
    return key


def value(answer: str) -> Fraction | None:
    """Of an answer that is one decimal, fraction, mixed number or percentage."""
    text = with_point(normalise(answer))
    if mixed := MIXED.fullmatch(text):
        part = value(mixed[3])
        return None if part is None else (-1 if mixed[1] else 1) * (int(mixed[2]) + part)
    found = QUANTITY.fullmatch(text)
    return _value(found) if found else None


def values_in(text: str) -> set[Fraction | None]:
    """Every quantity that a text may mention. A percentage counts with and without its sign."""
    text = _in_plain_signs(text)
    readings = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text), re.sub(r"(?<=\d),(?=\d)", ".", text)
    found = [quantity for reading in readings for quantity in QUANTITY.finditer(reading)]
    bare = {Fraction(quantity[1]) for quantity in found if quantity[3]}
    return {*map(_value, found), *bare, *(value(mixed[0]) for mixed in MIXED.finditer(text))}


def _in_plain_signs(text: str) -> str:
    """Folding alone would turn `1½` into `11/2`, and `10²` into `102`."""
    text = SMALL_FRACTION.sub(r" \g<0>", POWER.sub(r"^\g<0>", LATEX_FRACTION.sub(r" \1/\2", text)))
    return fold(text).replace("\N{MINUS SIGN}", "-").replace("\N{FRACTION SLASH}", "/")


def _value(quantity: re.Match[str]) -> Fraction | None:
    divisor = int(quantity[2] or 1) * (100 if quantity[3] else 1)
    return Fraction(quantity[1]) / divisor if divisor else None
