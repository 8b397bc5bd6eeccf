"""Charts as inline SVG. Each function gives None if there is nothing to draw."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from math import ceil
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from swim.eval.report.blocks import Cell, Chart, Figure, extent_of, value_of

INK = "#1f2933"
# Okabe and Ito's colours, which readers with a colour deficiency can tell apart, and three more.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#8c6d31", "#8a939c")
WIDTH_INCHES = 10
PANELS_ACROSS = 4
STYLE = Path(__file__).with_name("templates") / "charts.mplstyle"

Colours = Mapping[str, str]


@dataclass(frozen=True)
class Panel:
    """`series` holds by name a figure for `dots`, or x and y values for `lines`.

    `reference` is a value to mark, and the axis of the values takes in at least those of `covers`.
    """

    title: str
    series: Mapping[str, Any]
    reference: float | None = None
    covers: tuple[float, ...] = ()


def palette(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(COLOURS)))


def dots(
    title: str,
    note: str,
    panels: Sequence[Panel],
    colours: Colours | None = None,
    same_scale: bool = False,
    across: int = PANELS_ACROSS,
) -> Chart | None:
    """A row for each name, with its figure as a dot and its interval as a line."""
    panels = [panel for panel in panels if any(figure is not None for figure in panel.series.values())]
    names = list(dict.fromkeys(name for panel in panels for name in panel.series))
    colours = colours or palette(names)

    def draw(axes: Axes, panel: Panel) -> None:
        for row, name in enumerate(names):
            if (figure := panel.series.get(name)) is not None:
                axes.plot(extent_of(figure), [row, row], color=colours[name], linewidth=2, alpha=0.55)
                axes.plot(value_of(figure), row, "o", color=colours[name], markersize=6)
                place: dict[str, Any] = {"xytext": (0, 5), "textcoords": "offset points", "ha": "center", "size": 7.5}
                place["bbox"] = {"facecolor": "white", "linewidth": 0, "pad": 0.3}
                axes.annotate(Cell(figure, 2).text, (value_of(figure), row), zorder=1.5, **place)
        if panel.reference is not None:
            axes.axvline(panel.reference, color=INK, linewidth=0.8, linestyle=(0, (3, 3)), zorder=1)
        axes.plot(panel.covers, [0] * len(panel.covers), alpha=0)
        axes.set_yticks(range(len(names)), [fill(name, 26) for name in names])
        axes.set_ylim(len(names) - 0.5, -0.9)
        axes.margins(x=0.05)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axes.spines.left.set_visible(False)
        axes.grid(axis="x")

    height = 0.75 + 0.3 * len(names)
    return Chart(title, note, _svg(title, panels, draw, height, across, same_scale, True)) if panels else None


def lines(
    title: str,
    note: str,
    panels: Sequence[Panel],
    x_label: str,
    colours: Colours | None = None,
    y_label: str = "",
    across: int = 3,
) -> Chart | None:
    """A series is `(xs, ys)`, or a list of those for several lines of one name."""
    panels = [panel for panel in panels if panel.series]
    names = list(dict.fromkeys(name for panel in panels for name in panel.series))
    colours = colours or palette(names)

    def draw(axes: Axes, panel: Panel) -> None:
        for name, series in panel.series.items():
            for xs, ys in series if isinstance(series, list) else [series]:
                axes.plot(xs, ys, color=colours[name], linewidth=1.6, marker="o" * (len(xs) <= 12), markersize=3.5)
        axes.plot([axes.dataLim.x0] * len(panel.covers), panel.covers, alpha=0)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axes.grid(axis="y")

    if not panels:
        return None
    return Chart(title, note, _svg(title, panels, draw, 2.4, across), {name: colours[name] for name in names})


def scatter(
    title: str,
    note: str,
    points: Mapping[str, tuple[Figure, Figure]],
    x_label: str,
    y_label: str,
    colours: Colours | None = None,
) -> Chart | None:
    """A dot for each name, crossed by the intervals of its two figures."""
    placed = {name: (x, y) for name, (x, y) in points.items() if x is not None and y is not None}
    colours = colours or palette(points)

    def draw(axes: Axes, _: Panel) -> None:
        for name, (x, y) in placed.items():
            axes.plot(extent_of(x), [value_of(y)] * 2, color=colours[name], linewidth=1.6, alpha=0.55)
            axes.plot([value_of(x)] * 2, extent_of(y), color=colours[name], linewidth=1.6, alpha=0.55)
            axes.plot(value_of(x), value_of(y), "o", color=colours[name], markersize=7)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.margins(0.1)
        axes.grid()

    if not placed:
        return None
    return Chart(title, note, _svg(title, [Panel("", placed)], draw, 4, 1), {name: colours[name] for name in placed})


def _svg(
    title: str,
    panels: Sequence[Panel],
    draw: Callable[[Axes, Panel], None],
    row_height: float,
    across: int,
    share_x: bool = False,
    share_y: bool = False,
) -> str:
    rows = ceil(len(panels) / across)
    columns = ceil(len(panels) / rows)
    with matplotlib.style.context([STYLE, {"svg.hashsalt": title}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        canvas = Canvas((WIDTH_INCHES, row_height * rows), layout="constrained")
        grid = canvas.subplots(rows, columns, sharex=share_x, sharey=share_y, squeeze=False).flatten()
        for axes, panel in zip(grid, panels, strict=False):
            axes.set_title(fill(panel.title, 104 // columns))
            axes.tick_params(labelbottom=True)
            draw(axes, panel)
        for axes in grid[len(panels) :]:
            axes.set_visible(False)
        drawn = io.StringIO()
        canvas.savefig(drawn, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    # Inside HTML it needs no prolog or namespaces, and the groups' ids would recur in every chart.
    size, body = re.split(r"<svg[^>]*(viewBox=\"[^\"]*\")[^>]*>", drawn.getvalue(), maxsplit=1)[1:]
    return f"<svg {size}>" + re.sub(r'(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', "", body)
