"""Read the metrics of a run of students, and print them as a table."""

from collections.abc import Sequence

OWN = "simulator"
"""The method under evaluation, beside its baselines and controls."""


def without_split(stored: dict[str, float]) -> dict[str, float]:
    """Format 1 stored a lead in log-loss with the other sign, which shows against the two losses themselves."""
    metrics = {name.partition("/")[2]: value for name, value in stored.items()}
    for method in compared_methods(metrics, "nll"):
        lead = f"nll_over_{method}"
        if "nll" in metrics and metrics[lead] * (metrics[f"nll_{method}"] - metrics["nll"]) < 0:
            ends = {"": "", "_low": "_high", "_high": "_low"}
            metrics |= {lead + end: -metrics[lead + other] for end, other in ends.items() if lead + other in metrics}
    return metrics


def compared_methods(metrics: dict[str, float], *measures: str) -> list[str]:
    """Those over which a lead in any of the measures is stored."""
    leads = (name.partition("_over_") for name in metrics if "/" not in name)
    names = (method for measure, _, method in leads if measure in measures)
    return [name for name in dict.fromkeys(names) if name and not name.endswith(("_low", "_high"))]


def modes_of(metrics: dict[str, float]) -> list[str]:
    return [name.partition("/")[2] for name in metrics if name.startswith("responsiveness/")]


def results_table(stored: dict[str, float]) -> str:
    """Log-loss, fidelity and responsiveness of each method, with the simulator's lead. `stored` is metrics.json."""
    metrics = without_split(stored)

    def figure(name: str, mode: str = "", sign: str = "") -> str:
        if name + mode not in metrics:
            return "-"
        low, high = (metrics.get(f"{name}_{end}{mode}") for end in ("low", "high"))
        return f"{metrics[name + mode]:{sign}.3f}" + ("" if low is None else f" [{low:{sign}.2f}, {high:{sign}.2f}]")

    def plain(name: str) -> str:
        return f"{metrics[name]:.3f}" if name in metrics else "-"

    odds: list[tuple[str, ...]] = [("", "log-loss", "simulator's lead", "calibration error", "AUC")]
    odds.append((OWN, figure("nll"), "", plain("calibration"), figure("auc")))
    for method in compared_methods(metrics, "nll"):
        loss, others = plain(f"nll_{method}"), (plain(f"{measure}_{method}") for measure in ("calibration", "auc"))
        odds.append((method, loss, figure(f"nll_over_{method}", sign="+"), *others))
    headline = ["How well the students' next answers are foreseen, with 95% intervals:", aligned(odds)]

    lines = [("", "F", "simulator's lead", "R", "simulator's lead")]
    lines.append((OWN, figure("fidelity"), "", figure("responsiveness"), ""))
    for method in compared_methods(metrics, "fidelity", "responsiveness"):
        f, r = (figure(f"{measure}_over_{method}", sign="+") for measure in ("fidelity", "responsiveness"))
        lines.append((method, plain(f"fidelity_{method}"), f, plain(f"responsiveness_{method}"), r))
    by_mode: list[tuple[str, ...]] = [("", "R", "shuffled", "empty", "negated", "states the answer")]
    for mode in (f"/{mode}" for mode in modes_of(metrics)):
        controls = (plain(f"responsiveness_{name}{mode}") for name in ("shuffled", "empty", "negated"))
        by_mode.append((mode[1:], figure("responsiveness", mode), *controls, plain(f"states_answer{mode}")))
    counts = (
        f"{metrics[name]:,.0f} {name.replace('_', ' ')}" for name in ("students", "plain_records", "guided_records")
    )
    heading = f"Fidelity (F) and responsiveness (R), with 95% intervals: {', '.join(counts)}"
    tables = [heading, aligned(lines), *([aligned(by_mode)] if by_mode[1:] else [])]
    if "negation" in metrics:
        chances = f"{plain('named_negated')}, and {plain('named_empty')} without advice"
        tables.append(f"Chance of an answer that advice rules out: {chances}; lower by {figure('negation', sign='+')}")
    if "wrong_match" in metrics:
        lead = figure("wrong_match_over_most_common", sign="+")
        tables.append(f"Wrong answers matched: {figure('wrong_match')}; lead over the most common one: {lead}")
    return "\n".join([*(headline if "nll" in metrics else []), *tables])


def aligned(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
