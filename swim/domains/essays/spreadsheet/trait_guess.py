"""Which columns of an unknown table are scores, and on what scales."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import ceil, floor

from swim.core.errors import UserError, name_some
from swim.core.rubric import Scale
from swim.core.spelling import fold, snake_case
from swim.domains.essays.spreadsheet.column_guess import Column
from swim.domains.essays.spreadsheet.rubric_file import MAX_LEVELS, TraitColumns
from swim.domains.essays.spreadsheet.trait_names import name_objection, names_a_score
from swim.tables.cells import describe_scale, is_filled, on_scale, parse_number
from swim.tables.reading import Table

CEFR = ("A1", "A1+", "A2", "A2+", "B1", "B1+", "B2", "B2+", "C1", "C1+", "C2")
LETTERS = ("F", "D-", "D", "D+", "C-", "C", "C+", "B-", "B", "B+", "A-", "A", "A+")
LADDERS = (
    CEFR[::2],
    CEFR,
    ("F", "D", "C", "B", "A"),
    ("F", "E", "D", "C", "B", "A"),
    LETTERS,
    ("Low", "Medium", "High"),
    ("Poor", "Fair", "Good", "Excellent"),
    ("Poor", "Fair", "Good", "Very good", "Excellent"),
    ("Beginning", "Developing", "Proficient", "Advanced"),
    ("Below basic", "Basic", "Proficient", "Advanced"),
)
WIDE_STEPS = (25, 20, 10, 5, 2.5, 2)
STEPS = (1, 0.5, 0.25, 0.2, 0.1)
RATER = re.compile(r"(?:^|_)(?:rater|reader|marker|scorer|grader|judge|r)_?([1-9a-c])(?:_|$)")
NUMBERED = re.compile(r"_?([1-9])$")
NUMBERED_TRAITS = {"trait", "domain", "criterion", "dimension", "item", "part", "q", "t", "c"}
RANGE_IN_HEADER = re.compile(r"[(\[]\s*(-?\d+)\s*(?:-|\u2013|to)\s*\+?(\d+)\s*[)\]]")
ENOUGH_SCORES = 20


class NotATrait(Exception):
    """Says why."""


@dataclass(frozen=True)
class TraitGuess:
    """`by_task` has the scale of each task that has scores for the trait."""

    source: TraitColumns
    columns: list[Column]
    scale: Scale
    by_task: dict[str, Scale]

    @property
    def is_sure(self) -> bool:
        """Whether more speaks for it than that it holds numbers."""
        named = any(
            names_a_score(c) or RANGE_IN_HEADER.search(c.name) or RATER.search(snake_case(c.name)) for c in self.columns
        )
        return named or len(self.scale.labels) > 3


def guess_traits(
    table: Table, columns: Sequence[Column], tasks: Sequence[str], levels: Sequence[str], chosen: bool
) -> tuple[dict[str, TraitGuess], dict[int, str]]:
    """The traits by name, and by position why each other column is none.

    Args:
        table: The user's table.
        columns: Those that play no other role.
        tasks: The task of each row.
        levels: Named levels that the user gave, lowest first.
        chosen: The user named these columns as traits, so their names are not questioned.
    """
    ladders = [tuple(levels), *LADDERS] if levels else list(LADDERS)
    scored, reasons = [], {}
    for column in columns:
        try:
            if not chosen and (objection := name_objection(column)):
                raise NotATrait(objection)
            _scale([column], ladders)
            scored.append(column)
        except NotATrait as reason:
            if chosen:
                raise UserError(f"{table.path}: column {column.name!r} cannot be a trait: {reason}.") from reason
            reasons[column.position] = str(reason)
    traits = {}
    for name, (single, raters) in _by_trait(scored).items():
        reasons |= {column.position: "a third rater; swim reads two" for column in raters[2:]}
        used = [*single, *raters[:2]]
        try:
            scale = _scale(used, ladders)
        except NotATrait as reason:
            reasons |= {column.position: f"with its other rater, {reason}" for column in used}
            continue
        source = TraitColumns(single[0].name if single else None, tuple(column.name for column in raters[:2]))
        traits[name] = TraitGuess(source, used, scale, _task_scales(used, tasks, scale))
    return traits, reasons


def settle_doubts(table: Table, traits: dict[str, TraitGuess], reasons: dict[int, str]) -> list[str]:
    """Of the traits whose names say nothing, keep those on the scale of a sure one. Returns all of their columns.

    If no trait is sure, all are kept if they share a scale, and otherwise the user is asked.
    """
    unsure = {name: guess for name, guess in traits.items() if not guess.is_sure}
    doubts = [column.name for guess in unsure.values() for column in guess.columns]
    sure = [scale for guess in traits.values() if guess.is_sure for scale in guess.by_task.values()]
    if not sure and not all(_alike(a.scale, b.scale) for a, b in combinations(unsure.values(), 2)):
        listed = name_some((f"{g.columns[0].name!r} ({describe_scale(g.scale)})" for g in unsure.values()), 20)
        raise UserError(
            f"swim cannot tell which columns of {table.path} are scores: {listed}. Name them with --traits."
        )
    for name, guess in unsure.items():
        if sure and not any(_alike(guess.scale, scale) for scale in sure):
            reason = f"no sure trait is on its scale ({describe_scale(guess.scale)}); if it is one, use --traits"
            reasons |= {column.position: reason for column in traits.pop(name).columns}
    return doubts


def _alike(first: Scale, second: Scale) -> bool:
    """Allowing for an end of the scale that nobody reached. Two levels are more often a yes or no."""
    slack = max(1, min(first.span, second.span) / 4) if min(len(first.values), len(second.values)) > 2 else 0
    return first.labels == second.labels and max(abs(first.min - second.min), abs(first.max - second.max)) <= slack


def _scale(columns: Sequence[Column], ladders: Sequence[tuple[str, ...]]) -> Scale:
    """A few cells that fit no scale are passed over here, so that reading the table reports them by row."""
    if not (cells := [cell for column in columns for cell in column.filled]):
        raise NotATrait("it is empty, or holds only a spreadsheet's errors")
    folded = [fold(cell[:40]) for cell in cells]
    ladder = max(ladders, key=lambda ladder: sum(map(set(map(fold, ladder)).__contains__, folded)))
    seen = [level for level, label in enumerate(ladder) if fold(label) in folded]
    if len(seen) > 1 and _mostly(sum(folded.count(fold(ladder[level])) for level in seen), cells):
        labels = ladder[seen[0] : seen[-1] + 1] if ladder in LADDERS else ladder
        return Scale(1, len(labels), labels=labels)
    numbers = sorted(number for cell in folded if (number := parse_number(cell)) is not None)
    if not _mostly(len(numbers), cells):
        hint = " (if these are levels, give their order with --levels)" if 1 < len(set(folded)) <= 12 else ""
        raise NotATrait(f"it holds text{hint}")
    if len(numbers) > ENOUGH_SCORES and len(set(numbers)) == len(numbers) and not names_a_score(columns[0]):
        raise NotATrait("no two rows have the same value")
    stated = RANGE_IN_HEADER.search(columns[0].name)
    low, high = (int(stated[1]), int(stated[2])) if stated else _range_without_strays(numbers)
    if low >= high:
        raise NotATrait("every row has the same value")
    inside = {number for number in numbers if low <= number <= high}
    wide = WIDE_STEPS if len(numbers) >= ENOUGH_SCORES and len(inside) > 3 else ()
    for scale in [*(Scale(low, high, step) for step in (*wide, *STEPS)), Scale(floor(low), ceil(high), 1 / 3)]:
        if scale.span / scale.step < MAX_LEVELS and all(on_scale(n, scale) is not None for n in {*inside, scale.max}):
            return scale
    raise NotATrait(f"its values, {low} to {high}, do not fit {MAX_LEVELS} even steps; round them to use it")


def _mostly(count: int, cells: Sequence[str]) -> bool:
    return count > 0.6 * len(cells)


def _range_without_strays(numbers: list[float]) -> tuple[float, float]:
    """A 44 or a 99 among scores of 1 to 4 is a slip or a code, and must not become the top of the scale."""
    margin = len(numbers) // ENOUGH_SCORES
    low, high = numbers[margin], numbers[-1 - margin]
    reach = 2 * max(high - low, 2)
    for number in numbers:
        high = number if high < number <= high + reach else high
    for number in reversed(numbers):
        low = number if low - reach <= number < low else low
    return low, high


def _trait_name(header: str) -> str:
    return snake_case(RANGE_IN_HEADER.sub("", header).removeprefix("scores.")) or "score"


def _by_trait(columns: list[Column]) -> dict[str, tuple[list[Column], list[Column]]]:
    """For each trait, its own column (one or none) and its raters' columns (none, or two and more)."""
    names = {column: _trait_name(column.name) for column in columns}
    rated = defaultdict(list)
    for column, name in names.items():
        if RATER.search(name):
            rated[RATER.sub("_", name).strip("_") or "overall"].append(column)
        elif NUMBERED.search(name) and (stem := NUMBERED.sub("", name)) not in NUMBERED_TRAITS:
            rated[stem or "overall"].append(column)
    trait_of = {column: name for name, raters in rated.items() if len(raters) > 1 for column in raters}
    traits: dict[str, tuple[list[Column], list[Column]]] = defaultdict(lambda: ([], []))
    for column in columns:
        single, raters = traits[trait_of.get(column, names[column])]
        (raters if column in trait_of else single).append(column)
        if len(single) > 1:
            raise UserError(f"The columns {name_some(repr(c.name) for c in single)} name one trait. Rename one.")
    return traits


def _task_scales(columns: Sequence[Column], tasks: Sequence[str], scale: Scale) -> dict[str, Scale]:
    """A task gets a range of its own only if many scores all stay well below the top of the shared one."""
    cells = defaultdict(list)
    for column in columns:
        for task, cell in zip(tasks, column.cells, strict=True):
            if is_filled(cell):
                cells[task].append(cell)
    if scale.labels or scale.step == 1 / 3 or RANGE_IN_HEADER.search(columns[0].name):
        return dict.fromkeys(cells, scale)
    seen = {
        task: {n for cell in set(filled) if (n := parse_number(cell)) is not None and n in scale}
        for task, filled in cells.items()
    }
    apart = {
        task
        for task, numbers in seen.items()
        if len(cells[task]) >= ENOUGH_SCORES and len(numbers) > 1 and max(numbers) <= 0.7 * scale.max
    }
    shared = {number for task in seen.keys() - apart for number in seen[task]}
    ranges = {task: seen[task] if task in apart else shared for task in seen}
    return {task: Scale(min(r), max(r), scale.step) if len(r) > 1 else scale for task, r in ranges.items()}
