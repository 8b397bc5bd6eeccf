"""Tasks and score profiles, as a user names them for a trained run."""

import re
from collections.abc import Mapping

from swim.core.errors import UserError, name_some
from swim.core.rubric import Rubric, Scores
from swim.core.spelling import fold, loose_name
from swim.tables.cells import describe_scale, parse_score
from swim.tables.reading import Row, Table

Profile = str | Mapping[str, float | str]
"""`ideas=4,conventions=1`, or the same as a dictionary."""

BEFORE_A_TRAIT = re.compile(r"[,;](?=[^,;=]+=)")  # not a decimal comma


def task_key(cell: str) -> str:
    """The same for `Recess` and `recess.`, and for `2` and the `2.0` that a data frame makes of it."""
    return fold(cell).removesuffix(".0").removesuffix(".")


def task_keys(rubric: Rubric) -> dict[str, str]:
    """Task names by the `task_key` of the name or of the assignment itself."""
    texts = {task_key(task.text): name for name, task in rubric.tasks.items() if task.text}
    return texts | {task_key(name): name for name in rubric.tasks}


def find_task(rubric: Rubric, name: str | int) -> str:
    """By its name or, if no task is named by a number, by its place in the rubric."""
    keys = task_keys(rubric)
    if not any(key.isdecimal() for key in keys):
        keys |= {str(place): task for place, task in enumerate(rubric.tasks, 1)}
    if (key := task_key(str(name))) not in keys:
        raise UserError(f"There is no task {name!r}. Give --task one of {name_some(rubric.tasks, 20)}.")
    return keys[key]


def only_task(rubric: Rubric) -> str:
    if len(rubric.tasks) > 1:
        raise UserError(f"The run has several tasks. Give --task one of {name_some(rubric.tasks, 20)}.")
    return next(iter(rubric.tasks))


def lending_task(rubric: Rubric) -> str:
    """The task whose traits a new assignment takes, if none is named."""
    first, *others = tasks = sorted(rubric.tasks, key=lambda name: bool(rubric.tasks[name].passage))
    if any(rubric.tasks[name].traits != rubric.tasks[first].traits for name in others):
        raise UserError(f"Say with --task whose traits the new assignment has: {name_some(tasks, 20)}.")
    return first


def row_tasks(rubric: Rubric, table: Table, rows: list[Row], column: int) -> list[str]:
    keys = task_keys(rubric)
    if len(rubric.tasks) == 1:
        keys[""] = only_task(rubric)
    for row in rows:
        if task_key(cell := row.cells[column]) not in keys:
            raise UserError(
                f"{table.where(row, column)}: {cell[:40]!r} is not one of the run's tasks ({name_some(rubric.tasks)}). "
                "Correct the cell, or give all rows one task with --task."
            )
    return [keys[task_key(row.cells[column])] for row in rows]


def parse_profile(profile: Profile, rubric: Rubric, task: str) -> Scores:
    scales = rubric.tasks[task].traits
    traits = {loose_name(trait): trait for trait in scales}
    if isinstance(profile, str):
        pairs = [entry.partition("=")[::2] for entry in BEFORE_A_TRAIT.split(profile.strip(" ,;"))]
    else:
        pairs = [(name, str(value)) for name, value in profile.items()]
    scores: Scores = {}
    for name, value in pairs:
        if (trait := traits.get(loose_name(name))) is None or not value.strip():
            offered = ", ".join(f"{trait} ({describe_scale(scale)})" for trait, scale in scales.items())
            raise UserError(
                f"--profile takes TRAIT=SCORE,TRAIT=SCORE, and cannot use {name.strip()[:40]!r}. "
                f"Task {task} has {offered}."
            )
        if trait in scores:
            raise UserError(f"--profile names {trait} twice. Give it one score.")
        try:
            if (score := parse_score(value, scales[trait])) is not None:
                scores[trait] = score
        except ValueError as error:
            raise UserError(f"--profile, {trait}: {error}.") from error
    return scores
