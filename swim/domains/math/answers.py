"""When two typed answers are the same."""

import calendar
import html
import re
from decimal import Decimal
from fractions import Fraction

from swim.core.cells import fold

DECIMAL = re.compile(r"([+-]?)(\d*)(?:\.(\d*))?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
SCIENTIFIC = re.compile(r"-?\d(\.\d+)?e[+-]\d\d")
DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+")
QUANTITY = re.compile(r"(?<![\w.])(-?(?:\d{1,15}(?:\.\d{1,15})?|\.\d{1,15}))(?: ?/ ?(\d{1,15}))?( ?%)?(?!\d)")
TAG = re.compile(r"</?[a-z][a-z0-9-]+(?:\s[^<>]*)?/?>|</?p>")
MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
DAY_MONTH = re.compile(rf"(\d{{1,2}})-({'|'.join(MONTHS)})")
MONTH_YEAR = re.compile(rf"({'|'.join(MONTHS)})-(\d{{2}})")


def normalise(answer: str) -> str:
    """Without markup, case or spacing, and a number in its shortest decimal spelling: `.50` and `0,5` as `0.5`."""
    text = fold(html.unescape(TAG.sub("", answer))).replace("\N{MINUS SIGN}", "-").replace("\N{FRACTION SLASH}", "/")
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


def undo_date(key: str) -> str:
    """The fraction that a spreadsheet took for a date: `6-May` was 5/6, and `Jan-40` was 1/40."""
    if found := DAY_MONTH.fullmatch(key.strip().lower()):
        return f"{MONTHS[found[2]]}/{int(found[1])}"
    if found := MONTH_YEAR.fullmatch(key.strip().lower()):
        return f"{MONTHS[found[1]]}/{int(found[2])}"
    return key


def value(answer: str) -> Fraction | None:
    """Of an answer that is one decimal, fraction or percentage."""
    found = QUANTITY.fullmatch(normalise(answer))
    return _value(found) if found else None


def values_in(text: str) -> set[Fraction | None]:
    """Every quantity that a text mentions. A percentage counts with and without its sign."""
    found = list(QUANTITY.finditer(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)))
    return {_value(quantity) for quantity in found} | {Fraction(quantity[1]) for quantity in found if quantity[3]}


def _value(quantity: re.Match[str]) -> Fraction | None:
    divisor = int(quantity[2] or 1) * (100 if quantity[3] else 1)
    return Fraction(quantity[1]) / divisor if divisor else None
