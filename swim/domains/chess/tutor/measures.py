"""A tutor's figures, from the rows of predictions.jsonl."""

from collections.abc import Callable, Sequence
from typing import Any

from swim.eval.intervals import Estimate, mean

Row = dict[str, Any]
Measure = Callable[[Row], float | None]
"""A row's value, or None where it has none."""

OF_MESSAGES: dict[str, Measure] = {
    "false_claims": lambda row: bool(row["false_claims"]),
    "style_match": lambda row: row["style_read"] == row["style"] if "style_read" in row else None,
    "leakage": lambda row: row["leaks"],
    "empty": lambda row: not row["words"],
    "words": lambda row: row["words"],
}


def of_student(name: str) -> dict[str, Measure]:
    """In centipawns. A reply that is no legal move is left out, and counted."""

    def field(key: str) -> Measure:
        return lambda row: row["students"].get(name, {}).get(key)

    gain, unaided = field("gain"), field("unaided_gain")
    return {
        "gain": gain,
        "gain_no_guidance": unaided,
        "gain_over_no_guidance": lambda row: difference(gain(row), unaided(row)),
        "no_legal_reply": lambda row: gain(row) is None,
    }


def difference(after: float | None, before: float | None) -> float | None:
    return None if after is None or before is None else after - before


def estimate(rows: Sequence[Row], measure: Measure) -> Estimate | None:
    """The rows of one position count as one draw."""
    measured = [(value, row["fen"]) for row in rows if (value := measure(row)) is not None]
    return mean([value for value, _ in measured], [fen for _, fen in measured])


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    measures = dict(OF_MESSAGES)
    for student in rows[0]["students"]:
        measures |= {f"{name}/{student}".rstrip("/"): measure for name, measure in of_student(student).items()}
    metrics: dict[str, float] = {}
    for name, measure in measures.items():
        if found := estimate(rows, measure):
            metrics |= found.metrics(name)
    return metrics
