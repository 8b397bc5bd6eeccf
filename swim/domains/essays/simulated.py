"""A simulated essay, and the table that holds some."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swim.core.rubric import Rubric, Scores
from swim.domains.essays.spreadsheet.essay_rows import ASSIGNMENT, LENDER, PASSAGE, SIMULATED
from swim.domains.essays.spreadsheet.scoring import score_cells
from swim.domains.essays.targets import Target
from swim.tables.writing import write_table

NEW_TASK = "new"


@dataclass(frozen=True)
class SimulatedEssay:
    """`text` is empty if no draw could be used, and `predicted` then too, or if the run has no verifier."""

    target: Target
    text: str
    predicted: Scores
    finished: bool = True
    copied: bool = False

    @property
    def notes(self) -> list[str]:
        cautions = {
            "No real training essay on this task had the scores asked for.": not self.target.real_essays,
            "No essay: every draw was empty or copied a training essay.": not self.text,
            "Copies a training essay.": self.copied,
            "Cut off at the length limit.": not self.finished,
            f"The verifier has not seen this assignment, and scored it as task {self.target.task}.": bool(
                self.target.new_task and self.predicted
            ),
        }
        return [caution for caution, applies in cautions.items() if applies]


def write_essays(path: str | Path, essays: Sequence[SimulatedEssay], rubric: Rubric) -> None:
    tasks = {essay.target.task for essay in essays}
    traits = [trait for trait in rubric.traits if any(trait in rubric.tasks[task].traits for task in tasks)]

    def row(number: int, essay: SimulatedEssay) -> dict[str, Any]:
        target = essay.target
        scales = rubric.tasks[target.task].traits
        cells = {"id": f"simulated-{number}", SIMULATED: True, "task": target.task}
        if target.new_task:
            cells |= {"task": NEW_TASK, ASSIGNMENT: target.new_task.text, LENDER: target.task}
            if target.new_task.passage:
                cells[PASSAGE] = target.new_task.passage
        if any_source:
            cells["profile"] = target.source
        cells["text"] = essay.text
        for side, scores in {"target": target.scores, "predicted": essay.predicted}.items():
            cells |= zip((f"{side}_{trait}" for trait in traits), score_cells(scores, scales, traits), strict=True)
        notes = " ".join(essay.notes)
        return cells | {"filled_traits": ", ".join(target.filled), "real_essays": target.real_essays, "note": notes}

    any_source = any(essay.target.source for essay in essays)
    rows = [row(number, essay) for number, essay in enumerate(essays, 1)]
    columns = list(dict.fromkeys(column for cells in rows for column in cells))
    write_table(path, columns, ([cells.get(column) for column in columns] for cells in rows))
