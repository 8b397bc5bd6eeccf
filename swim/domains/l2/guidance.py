"""The tutor's turn: advice, which the controls replace, and an excerpt with the error marked, which they keep."""

import re

from swim.core.subject import Mode
from swim.domains.l2.kinds import RULES

DELETE = "delete"
GAP = "_"

MODES = {
    "point": Mode("Name the kind of error in one short sentence. Do not give the corrected words.", withholds=True),
    "rule": Mode("State the rule that was broken, in one or two sentences. Do not give the corrected words.", True),
}


def advice(mode: str, kind: str) -> str:
    return RULES[kind] if mode == "rule" else f"Kind of error: {kind}."


TEMPLATES = frozenset(advice(mode, kind) for mode in MODES for kind in RULES)


def excerpt(text: str, start: int, end: int, margin: int) -> str:
    """The span in brackets, between the whole words among `margin` characters on each side."""
    before, after = text[max(0, start - margin - 1) : start], text[end : end + margin + 1]
    if start > margin:
        before = re.sub(r"^\S*", "", before)
    if len(text) - end > margin:
        after = after[: len(after) - len(re.split(r"\s", after)[-1])]
    marked = f"[{text[start:end]}]" if end > start else f" [{GAP}] "
    return " ".join(f"{_unbracketed(before)}{marked}{_unbracketed(after)}".split())


def _unbracketed(text: str) -> str:
    return text.replace("[", "(").replace("]", ")")
