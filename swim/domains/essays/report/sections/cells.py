"""What the sections' tables share."""

from collections import defaultdict
from collections.abc import Sequence

from swim.core.episode import Episode
from swim.core.rubric import Rubric
from swim.domains.essays.report.columns import Column
from swim.domains.essays.report.study import Study
from swim.eval.agreement import measured_cells, pools_by_task
from swim.eval.report.blocks import Cell, Figure, Table, value_of

COHORTS = {"low": "weak", "high": "strong"}
MARKS = (
    "“Reward” marks a scorer that the model was trained to please, so its verdict there may flatter. "
    "The word count scorer never sees the words."
)


def title_of(name: str) -> str:
    return name.replace("_", " ").capitalize()


def shaded(figure: Figure, mark: str = "", digits: int = 3, signed: bool = False) -> Cell:
    shade = 0 if figure is None else min(max(value_of(figure), 0), 1)
    return Cell(figure, digits, mark, signed=signed, shade=shade)


def judged(study: Study, method: str, column: Column, measure: str) -> Cell:
    sets = study.methods[method]
    marks = {"reward": column.rewarded(sets), "chose": measure == "qwk_best_of" and column.chose(sets)}
    is_marked = "/" not in measure and measure != "qwk_start"  # a mean speaks for its parts
    mark = ", ".join(word for word, applies in marks.items() if applies and is_marked)
    return shaded(study.figure(method, "scorers", column.name, measure), mark, signed=measure == "qwk_gain")


def by_scorer(study: Study, title: str, note: str, rows: Sequence[tuple[str, str, str]]) -> Table | None:
    """A column for each scorer, and a row for each label, method and measure that has a figure."""
    cells = [(label, [judged(study, method, c, measure) for c in study.columns]) for label, method, measure in rows]
    filled = [[label, *row] for label, row in cells if any(cell.figure is not None for cell in row)]
    return Table(title, note, ["", *(column.heading for column in study.columns)], filled) if filled else None


def scored_traits(rubric: Rubric) -> list[str]:
    return [trait for trait in rubric.traits if any(trait in task.traits for task in rubric.tasks.values())]


def qwk_headings(rubric: Rubric, essays: Sequence[Episode]) -> dict[str, dict[str, str]]:
    """The columns of the tables of QWK by trait and by task, by their metric. Pooled tasks share one."""
    together = defaultdict(list)
    for task, pools in pools_by_task(measured_cells(rubric, essays)).items():
        together[pools].append(task)
    traits = {f"qwk_trait/{trait}": title_of(trait) for trait in scored_traits(rubric)}
    tasks = {
        f"qwk_task/{first}": f"{1 + len(others):,} tasks, pooled" if others else f"Task {first}"
        for first, *others in together.values()
    }
    return {"trait": traits | {"qwk": "Mean"}, "task": tasks | {"qwk_by_task": "Mean"}}
