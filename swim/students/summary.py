"""From the rows of predictions.jsonl to metrics."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import exp, inf, nan
from typing import Any

import numpy as np

from swim.eval import intervals
from swim.students.odds import odds_metrics
from swim.students.results import OWN

Row = dict[str, Any]
Scores = dict[str, list[tuple[Row, float]]]
"""By method: each of its scores, with the simulator's own row for that record."""

MEASURES: dict[str, tuple[Callable[[Row], bool], str]] = {
    "fidelity": (lambda row: row["mode"] is None, "score"),
    "fidelity_wrong": (lambda row: row["mode"] is None and row["wrong"], "score"),
    "responsiveness": (lambda row: row["mode"] is not None, "score"),
    "nll": (lambda row: row["mode"] is None, "nll"),
}
"""The records that each is taken over, and the column that it averages."""


def scores_by_method(rows: Sequence[Row], column: str = "score") -> Scores:
    """A record's samples are paired in the order they come in."""
    seen = Counter[tuple[str, str]]()
    keys = []
    for row in rows:
        seen[row["id"], row["method"]] += 1
        keys.append((row["id"], seen[row["id"], row["method"]]))
    own = {key: row for key, row in zip(keys, rows, strict=True) if row["method"] == OWN}
    scores: Scores = defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        if row[column] is not None and (mate := own.get(key)):
            scores[row["method"]].append((mate, row[column]))
    for row in own.values() if column == "score" else ():
        for name, score in row["baselines"].items():
            scores[name].append((row, score))
    for row in own.values() if column == "nll" else ():
        for name, figures in row.get("baseline_odds", {}).items():
            scores[name].append((row, figures["nll"]))
    return scores


def over_students(sums: Sequence[float], counts: Sequence[int]) -> dict[str, float]:
    """The `mean` of the students' own means; with two or more, also their `deviation` and a 95% interval."""
    means = np.divide(sums, counts)
    if not (estimate := intervals.mean(means)):
        return {"mean": nan, "by_record": nan}
    figures = {"mean": estimate.value, "by_record": sum(sums) / sum(counts)}
    if estimate.low is None or estimate.high is None:
        return figures
    return figures | {"low": estimate.low, "high": estimate.high, "deviation": float(means.std(ddof=1))}


def student_mean(scored: Iterable[tuple[Row, float]]) -> dict[str, float]:
    """Nothing if there are no scores."""
    scores = defaultdict(list)
    for row, value in scored:
        scores[row["student"]].append(float(value))
    return over_students([*map(sum, scores.values())], [*map(len, scores.values())]) if scores else {}


def _chance(row: Row) -> float:
    """Of the target after guidance, when sampled. A written answer has only the one that was given."""
    return row["score"] if row["nll"] is None else exp(-row["nll"])


def _range_of(metric: str, scores: Sequence[float]) -> tuple[float, float]:
    """Student's t can reach past it when students are few. A subclass's fidelity may be on any scale."""
    most = inf if metric.startswith("nll") else 1.0
    least = -most if "_over_" in metric or metric == "negation" else 0.0
    return (least, most) if all(least <= score <= most for score in scores) else (-inf, inf)


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    metrics: dict[str, float] = {}

    def add(name: str, scored: list[tuple[Row, float]], extras: Sequence[str] = ("low", "high")) -> None:
        least, most = _range_of(name, [score for _, score in scored])
        modes = sorted({row["mode"] for row, _ in scored} - {None})
        for suffix, some in [("", scored), *((f"/{m}", [p for p in scored if p[0]["mode"] == m]) for m in modes)]:
            for figure, value in student_mean(some).items():
                if figure == "mean" or figure in extras:
                    metrics[name + ("" if figure == "mean" else f"_{figure}") + suffix] = min(max(value, least), most)

    for measure, (counts, column) in MEASURES.items():
        better = -1 if column == "nll" else 1
        for method, everything in scores_by_method(rows, column).items():
            scored = [(row, score) for row, score in everything if counts(row)]
            if method == OWN:
                add(measure, scored, ("low", "high", "deviation", "by_record"))
                add(f"{measure}_outside_pool", [(row, score) for row, score in scored if row["outside_pool"]])
            else:
                add(f"{measure}_{method}", scored)
                add(f"{measure}_over_{method}", [(row, better * (row[column] - score)) for row, score in scored])
    own = [row for row in rows if row["method"] == OWN]
    add("states_answer", [(row, row["states_answer"]) for row in own if row["mode"] is not None], ())
    named = scores_by_method([row | {"named": _chance(row)} for row in rows if row["mode"] is not None], "named")
    unadvised = {id(row): chance for row, chance in named["empty"]}
    negated = [(row, chance, unadvised[id(row)]) for row, chance in named["negated"] if id(row) in unadvised]
    add("named_negated", [(row, chance) for row, chance, _ in negated])
    add("named_empty", [(row, chance) for row, _, chance in negated])
    add("negation", [(row, without - chance) for row, chance, without in negated])
    metrics |= odds_metrics([row for row in own if row.get("confidence") is not None])
    metrics["students"] = len({row["student"] for row in own})
    metrics["plain_records"] = sum(row["mode"] is None for row in own)
    metrics["guided_records"] = len(own) - metrics["plain_records"]
    return metrics
