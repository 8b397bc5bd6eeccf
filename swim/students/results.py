"""Read the metrics of a run of students, and print them as a table."""

from collections.abc import Sequence

OWN = "simulator"
"""The method under evaluation, beside its baselines and controls."""


def without_split(stored: dict[str, float]) -> dict[str, float]:
    return {name.partition("/")[2]: value for name, value in stored.items()}


def compared_methods(metrics: dict[str, float]) -> list[str]:
    names = (name.partition("_over_")[2] for name in metrics if "/" not in name)
    return [name for name in dict.fromkeys(names) if name and not name.endswith(("_low", "_high"))]


def modes_of(metrics: dict[str, float]) -> list[str]:
    return [name.partition("/")[2] for name in metrics if name.startswith("responsiveness/")]


def results_table(stored: dict[str, float]) -> str:
    """F and R of each method, with the simulator's lead over it. `stored` is metrics.json."""
    metrics = without_split(stored)

    def figure(name: str, mode: str = "", sign: str = "") -> str:
        if name + mode not in metrics:
            return "-"
        low, high = (metrics.get(f"{name}_{end}{mode}") for end in ("low", "high"))
        return f"{metrics[name + mode]:{sign}.3f}" + ("" if low is None else f" [{low:{sign}.2f}, {high:{sign}.2f}]")

    def plain(name: str) -> str:
        return f"{metrics[name]:.3f}" if name in metrics else "-"

    lines = [("", "F", "simulator's lead", "R", "simulator's lead")]
    lines.append((OWN, figure("fidelity"), "", figure("responsiveness"), ""))
    for method in compared_methods(metrics):
        f, r = (figure(f"{measure}_over_{method}", sign="+") for measure in ("fidelity", "responsiveness"))
        lines.append((method, plain(f"fidelity_{method}"), f, plain(f"responsiveness_{method}"), r))
    by_mode: list[tuple[str, ...]] = [("", "R", "shuffled", "empty", "states the answer")]
    for mode in (f"/{mode}" for mode in modes_of(metrics)):
        controls = (plain(name + mode) for name in ("responsiveness_shuffled", "responsiveness_empty", "states_answer"))
        by_mode.append((mode[1:], figure("responsiveness", mode), *controls))
    counts = (
        f"{metrics[name]:,.0f} {name.replace('_', ' ')}" for name in ("students", "plain_records", "guided_records")
    )
    heading = f"Fidelity (F) and responsiveness (R), with 95% intervals: {', '.join(counts)}"
    return "\n".join([heading, _aligned(lines), *([_aligned(by_mode)] if by_mode[1:] else [])])


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
