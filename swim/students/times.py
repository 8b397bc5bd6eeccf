"""A table's column of times, as numbers that put its rows in order."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache

from dateutil import parser

from swim.core.errors import UserError
from swim.core.spelling import fold
from swim.tables.cells import is_filled, parse_number

DAY_AND_MONTH = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}\b")
ISO_DATE = re.compile(r"\d{4}([./-])\d\d?\1\d\d?")
WORDED_DATE = re.compile(r"(?:\d\d?\.?[ -][a-z]{3,9}\.?|[a-z]{3,9}\.? \d\d?),?[ -]\d{2,4}")
MIDNIGHT = re.compile(r"[ t]00:00(?::00)?$")
CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*(?:([ap])\.?m\b\.?)?\s*([a-z]*)\s*(?:([+-])(\d\d?):?(\d\d)?)?"
)
ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4, "BST": 1, "WET": 0}
ZONES |= {"WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "AEST": 10, "AEDT": 11}
"""Hours ahead of UTC."""
NO_DATE = datetime(2000, 1, 1)
SEASONS = {"w": 0, "winter": 0, "s": 1, "sp": 1, "spring": 1, "su": 2, "summer": 2, "f": 3, "fall": 3, "autumn": 3}
TERM = re.compile(rf"(?:(\d\d|\d{{4}}) ?)?({'|'.join(SEASONS)})(?:[ '-]?(\d\d|\d{{4}}))?")


def read_times(cells: Sequence[str], where: Callable[[int], str], gaps_matter: bool = False) -> list[float | None]:
    """Numbers, terms such as F17, or dates in any usual spelling; None for an empty cell. `where` names a cell.

    Unless `gaps_matter`, dates may leave open whether day or month comes first, if their order is the same either way.
    """
    texts = [cell.strip() if is_filled(cell) else "" for cell in cells]
    numbers = {text: parse_number(text) for text in set(texts) if text}
    for reading in (numbers, {text: _term(text) for text in numbers}):
        if None not in reading.values():
            return [reading.get(text) for text in texts]
    day_first, zones = (
        _day_comes_first(texts, where, gaps_matter),
        {name: 3600 * hours for name, hours in ZONES.items()},
    )

    @cache
    def seconds(text: str) -> float:
        if numbers[text] is not None:
            raise ValueError("a number among dates")
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            own_order = day_first and bool(DAY_AND_MONTH.match(text))
            moment = parser.parse(text, default=NO_DATE, dayfirst=own_order, tzinfos=zones)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

    times: list[float | None] = []
    for place, text in enumerate(texts):
        try:
            times.append(seconds(text[:100]) if text else None)
        except (ValueError, OverflowError, KeyError):
            raise UserError(
                f"{where(place)}: {text[:40]!r} is not a date. Fill the column with dates such as 2024-03-31, "
                "or all with numbers, or all with terms such as Fall 2023."
            ) from None
    return times


def clock_seconds(text: str) -> float | None:
    """A time of day such as `9:05`, `9:05:07 PM` or `09:05:07 GMT+0100`, in seconds after midnight in UTC."""
    if not (found := CLOCK.fullmatch(text.strip().lower())):
        return None
    hour, minute, second, half, zone, sign, zone_hours, zone_minutes = found.groups("")
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    ahead = 60 * (ZONES.get(zone.upper(), 0) + int(sign + zone_hours or 0)) + int(sign + (zone_minutes or "0"))
    return 60 * (60 * hours + int(minute) - ahead) + float(second or 0)


def bare_date(cell: str) -> str | None:
    """The date in a cell that has no time of day. A spreadsheet adds midnight to those."""
    text = MIDNIGHT.sub("", cell[:40].strip().lower())
    return text if any(form.fullmatch(text) for form in (ISO_DATE, DAY_AND_MONTH, WORDED_DATE)) else None


def _term(text: str) -> float | None:
    if not (match := TERM.fullmatch(fold(text))) or not (year := match[1] or match[3]):
        return None
    return int(year) + (0 if len(year) == 4 else 1900 if int(year) >= 70 else 2000) + SEASONS[match[2]] / 4


def _day_comes_first(texts: Sequence[str], where: Callable[[int], str], gaps_matter: bool) -> bool:
    pairs = {i: (int(m[1]), int(m[2])) for i, text in enumerate(texts) if (m := DAY_AND_MONTH.match(text))}
    day_first, month_first = (any(pair[side] > 12 for pair in pairs.values()) for side in (0, 1))
    distinct = set(pairs.values())
    same_order = sorted(distinct) == sorted(distinct, key=lambda pair: pair[::-1])
    harmless = all(day == month for day, month in distinct) if gaps_matter else same_order
    if (day_first and month_first) or not (day_first or month_first or harmless):
        place = next(i for i, (first, second) in pairs.items() if first != second)
        raise UserError(
            f"{where(place)}: in dates like {texts[place]!r}, it is not clear whether the day or the month comes "
            "first. Write them as 2024-03-31."
        )
    return day_first
