"""Whether an answer is right although it is not spelt like the key."""

import re
from fractions import Fraction

from swim.core.spelling import fold
from swim.domains.math.answers import MIXED, THOUSANDS, normalise, value, with_point

FORMS = re.compile(r"decimal|fraction|percent|mixed")
ASKS_FOR_FORM = re.compile(rf"\b(?:as|to|in|into) (?:an? )?(?:\w+ )?(?:{FORMS.pattern})(?!s? places?)[^.?!]*")
ASKS_FOR_SIMPLEST = re.compile(r"simplif|simplest|lowest terms|\breduce (?:the|this|your|\d)|reduced (?:form|fraction)")
ASKS_FOR_TERMS = re.compile(r"numerator|denominator|equivalent fraction")


def spelling(typed: str, key: str, decimal_comma: bool = False) -> str:
    """The answer, normalised. Where the key is a number, a comma is a decimal mark or it groups thousands.

    `1,234` could be either. It is whichever equals the key, and otherwise what `decimal_comma` says.
    """
    grouped, decimal = normalise(typed), with_point(typed)
    if grouped == key or value(key) is None:
        return grouped
    ambiguous = THOUSANDS.fullmatch(typed.strip()) and value(decimal) != value(key)
    return grouped if ambiguous and not decimal_comma else decimal


def is_equivalent(answer: str, key: str, problem: str) -> bool:
    """Whether the answer has the key's value, in a form that the problem allows. Both are normalised."""
    text = fold(problem)
    if (wanted := value(key)) is None:
        return False
    if value(answer) != wanted:
        bare = value(answer.removesuffix("%")), value(key.removesuffix("%"))
        return "percent" in text and bare[0] == bare[1]
    if with_point(answer) == with_point(key):
        return True
    if ASKS_FOR_TERMS.search(text) or _only_repeats(answer, problem):
        return False
    if ASKS_FOR_SIMPLEST.search(text) and not _is_reduced(answer):
        return False
    forms = FORMS.findall(" ".join(ASKS_FOR_FORM.findall(text)))
    return not forms or _form(answer) in [*forms, _form(key)]


def _form(answer: str) -> str:
    if MIXED.fullmatch(answer):
        return "mixed"
    return "percent" if "%" in answer else "fraction" if "/" in answer else "decimal"


def _only_repeats(answer: str, problem: str) -> bool:
    """`12/4` does not answer "What is 12/4?", in any language."""
    return bool(re.search(rf"(?<![\d./]){re.escape(answer)}(?![\d/]|\.\d)", normalise(problem)))


def _is_reduced(answer: str) -> bool:
    fraction = re.search(r"\d+/\d+", answer)
    return not fraction or str(Fraction(fraction[0])) == fraction[0]
