"""Which row of a sheet names its columns, below any title."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise, zip_longest

from swim.core.spelling import loose_name
from swim.tables.cells import is_spreadsheet_error, parse_number
from swim.tables.formats import SAMPLE_ROWS

LONGEST_SUBHEADING = 40


def find_header(rows: list[list[str]], expect: set[str]) -> tuple[int, list[str]]:
    """Where the header ends, and its names: the first row with the most. A title has few, and data has numbers."""
    width = usual_width(reversed(rows[:SAMPLE_ROWS]))

    def likeness(position: int) -> tuple[int, int]:
        names = [cell[:200] for cell in rows[position] if _is_name(cell)]
        expected = len(expect.intersection(map(loose_name, names)))
        # Expected names count double, so that they settle a close call but a title of "Essay" does not win.
        return min(len(names), width) + expected, expected

    header = max(range(min(len(rows), SAMPLE_ROWS)), key=likeness)
    for top in (header, header - 1):
        if 0 <= top < len(rows) - 2 and (joined := _joined(*rows[top : top + 3])):
            return top + 1, joined
    return header, rows[header]


def usual_width(rows: Iterable[list[str]]) -> int:
    """The commonest number of cells, titles apart. In a tie, the first."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=widths.__getitem__, default=1)


def _is_name(cell: str) -> bool:
    return bool(cell.strip()) and parse_number(cell[:200]) is None and not is_spreadsheet_error(cell)


def _joined(upper: list[str], lower: list[str], first: list[str]) -> list[str] | None:
    """One header from two rows, if a merged cell spans names of columns with numbers: `Ideas` over `R1` and `R2`."""
    triples = list(zip_longest(*(map(str.strip, row) for row in (upper, lower, first)), fillvalue=""))
    above, below = [top for top, _, _ in triples], [low for _, low, _ in triples]
    spans = any(
        top and low and next_low and not next_top and parse_number(cell[:200]) is not None
        for (top, low, cell), (next_top, next_low, _) in pairwise(triples)
    )
    names, group = [], ""
    for top, low in zip(above, below, strict=True):
        group = top or group
        names.append(f"{group} {low}".strip() if low and below.count(low) > 1 else low or top)
    needs_both = names != below and sum(map(bool, above)) > 1
    is_header = all(_is_name(cell) and len(cell) <= LONGEST_SUBHEADING for cell in filter(None, below))
    return names if spans and needs_both and is_header else None
