"""Add a verifier's scores to the user's table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from swim.core.errors import UserError, name_some
from swim.core.rubric import Scale, Scores, Task
from swim.core.runs import Manifest, read_json
from swim.core.spelling import loose_name
from swim.domains.essays.spreadsheet.column_guess import EXPECTED_HEADERS, NO_COLUMN, guess_roles
from swim.domains.essays.spreadsheet.corpus import COLUMNS_FILE
from swim.domains.essays.spreadsheet.essay_rows import ASSIGNMENT, SIMULATED, read_essays
from swim.eval.scoring.stored import scorer_dir
from swim.tables.output_file import check_output
from swim.tables.reading import Table, read_table
from swim.tables.writing import write_table

if TYPE_CHECKING:
    from swim.eval.scoring.base import Scorer


@dataclass(frozen=True)
class ScoredTable:
    """`scores` has an entry for each row of `table`, which is empty if the row has no essay."""

    table: Table
    text_column: str
    new_columns: list[str]
    scores: list[Scores]
    on_new_tasks: int


def score_table(
    run: str | Path,
    table: str | Path,
    out: str | Path | None = None,
    *,
    text: str | None = None,
    task: str | int | None = None,
    task_column: str | None = None,
    task_text: str | None = None,
    sheet: str | None = None,
    overwrite: bool = False,
    device: str | None = None,
    scorer_class: type[Scorer] | None = None,
) -> ScoredTable:
    """Score every essay of a table with the verifier of `run`. The arguments are the options of `swim score`."""
    if out:
        check_output(out, overwrite, table)
    model_dir = scorer_dir(run)
    if not (rubric := Manifest.read(model_dir).rubric).traits:
        raise UserError(
            f"{run} has an empty rubric, so it scores no essays. Name a verifier, SFT or GRPO run of essays."
        )
    trained_on = read_json(model_dir / COLUMNS_FILE) if (model_dir / COLUMNS_FILE).exists() else {}
    named = [name for name in (text, task_column, *trained_on.values()) if name]
    source = read_table(table, sheet, [*EXPECTED_HEADERS, *named])
    if task_column:
        source.require(task_column, "Correct --task-column.")
    elif task is not None or trained_on.get("task", "") is None:
        task_column = NO_COLUMN
    columns = _find_columns(source, {"text": text, "task": task_column}, trained_on)
    essays = read_essays(source, columns, rubric, task, task_text)
    examples = {number: example for some in essays.values() for number, example in some.items()}

    from swim.domains.essays.scorers.loading import load_scorer  # only now: a mistake above need not wait for torch

    scorer = load_scorer(run, device, scorer_class)
    scorer.check(list(examples.values()))
    if source.find(SIMULATED) is None:  # a simulator's tasks are the run's own, even if it strays from the topic
        _refuse_misfiled(source, scorer.misfiled(list(essays.get(None, {}).values())), insisted=task is not None)
    by_row: dict[int, Scores] = {}
    for new, some in essays.items():
        reader = scorer
        if new:
            lender, assignment, passage = new
            reader = scorer.for_new_tasks({lender: Task(assignment, rubric.tasks[lender].traits, passage)})
        by_row |= zip(some, reader.score(list(some.values())), strict=True)
    traits = [trait for trait in rubric.traits if any(trait in scores for scores in by_row.values())]
    new_columns = _unused_names(source, [f"predicted_{trait}" for trait in traits])
    scores = [by_row.get(row.number, {}) for row in source.rows]
    if out:
        scales = {number: rubric.tasks[example.task].traits for number, example in examples.items()}
        rows = (
            [*row.values, *score_cells(predicted, scales.get(row.number, {}), traits)]
            for row, predicted in zip(source.rows, scores, strict=True)
        )
        write_table(out, [*source.columns, *new_columns], rows)
    on_new_tasks = len(examples) - len(essays.get(None, {}))
    return ScoredTable(source, source.columns[columns["text"]].strip(), new_columns, scores, on_new_tasks)


def score_cells(scores: Scores, scales: dict[str, Scale], traits: Sequence[str]) -> list[float | str | None]:
    """A named level by its name, and nothing for a trait without a score."""
    cells = {t: scale.show(scores[t]) if scale.labels else scores[t] for t, scale in scales.items() if t in scores}
    return [cells.get(trait) for trait in traits]


def _find_columns(table: Table, chosen: dict[str, str | None], trained_on: dict[str, str | None]) -> dict[str, int]:
    """The column that the user names, else the one called as in training, else a guess."""
    names = dict.fromkeys(("id", "student", "rater", "split"), NO_COLUMN)
    for role, name in chosen.items():
        usual = (known for known in (trained_on.get(role), role) if known and table.find(known) is not None)
        if found := name or next(usual, None):
            names[role] = found
    return {role: column.position for role, column in guess_roles(table, names, [])[1].items()}


def _refuse_misfiled(table: Table, misfiled: dict[str, str | None], insisted: bool) -> None:
    if moved := [f"those given task {task} read like the run's task {fits}" for task, fits in misfiled.items() if fits]:
        raise UserError(
            f"The essays of {table.path} do not match their tasks: {name_some(moved)}. Name the tasks as in training, "
            f"or put each essay's assignment in a column called {ASSIGNMENT}."
        )
    if misfiled and not insisted:
        raise UserError(
            f"The essays that {table.path} gives task {name_some(misfiled)} are not on the topic of the run's task of "
            f"that name, and would get the lowest scores. Give their assignment as --task-text or in a column called "
            f"{ASSIGNMENT}. If they really are off the topic, name their task with --task."
        )


def _unused_names(table: Table, names: list[str]) -> list[str]:
    taken = set(map(loose_name, table.columns))
    candidates = ([f"{name}_{number}" if number > 1 else name for name in names] for number in count(1))
    return next(candidate for candidate in candidates if taken.isdisjoint(map(loose_name, candidate)))
