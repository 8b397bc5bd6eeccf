"""Numbers and scores as people type them into cells."""

import re
from fractions import Fraction

from swim.core.errors import name_some
from swim.core.rubric import Scale, plain_number
from swim.core.spelling import fold

MISSING_MARKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
NUMBER = re.compile(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?")
SPREADSHEET_ERROR = re.compile(
    r"""\#[¡¿]?[^\W\d]+([/.\ ]([^\W\d]+|0))?\.?[!?;]  # in any language: #DIV/0!, #¿NOMBRE?, #ЗНАЧ!
    | \#([^\W\d]/[^\W\d]|nv|yok|hiányzik|není_k_dispozici|nedostupný|getting_data)  # #N/A and its like end in no mark
    | (err|fehler):\s?5\d\d  # LibreOffice
    | \#{3,}  # a column too narrow to show its number""",
    re.VERBOSE,
)


def is_filled(cell: str) -> bool:
    """False for an empty cell, and for the marks that other programs write into one."""
    return cell.strip()[:5].lower() not in MISSING_MARKS


def is_spreadsheet_error(cell: str) -> bool:
    """Whether the cell holds what a spreadsheet program shows for a failed formula."""
    return len(cell) < 40 and bool(SPREADSHEET_ERROR.fullmatch(fold(cell)))


def parse_number(cell: str) -> float | None:
    """Takes a decimal point or a decimal comma. None if the cell is not a number."""
    text = fold(cell.replace(" ½", "½").replace("½", ".5")).replace("\N{MINUS SIGN}", "-")
    return plain_number(float(text.replace(",", "."))) if NUMBER.fullmatch(text) else None


def on_scale(number: float, scale: Scale) -> float | None:
    """The level that `number` is, or that it rounds to two or more places, as 2.33 does a third."""
    if number in scale:
        return number
    nearest = plain_number(scale.min + scale.level(number) * scale.step)
    return nearest if number in (round(nearest, places) for places in range(2, 6)) else None


def parse_score(cell: str, scale: Scale) -> float | None:
    """None for an unscored cell. Raises a ValueError, worded to follow the cell's place in a message."""
    text = fold(cell)
    for label, value in zip(scale.labels, scale.values if scale.labels else (), strict=True):
        if fold(label) == text:
            return value
    if not is_filled(text):
        return None
    if is_spreadsheet_error(text):
        raise ValueError(f"{cell.strip()!r} is a spreadsheet's error, from a formula that failed")
    score = parse_number(cell.strip().removesuffix(f"/{plain_number(scale.max)}"))
    if score is not None and (snapped := on_scale(score, scale)) is not None:
        return snapped
    problem = "not a number" if score is None and not scale.labels else "not on the scale"
    shown = cell.strip() if len(cell) <= 40 else f"{cell[:20]}..."
    raise ValueError(f"{shown!r} is {problem} (scores are {describe_scale(scale)})")


def describe_scale(scale: Scale) -> str:
    if scale.labels:
        return name_some(scale.labels, 12)
    steps = "" if scale.step == 1 else f" in steps of {describe_step(scale.step)}"
    return f"{plain_number(scale.min)} to {plain_number(scale.max)}{steps}"


def describe_step(step: float) -> str:
    """`0.5`, but `1/3`, which no decimal spells."""
    return str(plain_number(step) if plain_number(step) == step else Fraction(step).limit_denominator())
