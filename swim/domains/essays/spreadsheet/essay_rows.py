"""The essays of a table that is to be scored, each on the task that it really answers."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

from swim.core.episode import Episode
from swim.core.rubric import Rubric
from swim.core.spelling import clean_text
from swim.domains.essays.naming import find_task, lending_task, only_task, row_tasks, task_key, task_keys
from swim.domains.essays.spreadsheet.corpus import essay_text, is_essay
from swim.eval.scoring.task_match import is_rewording, tasks_worded
from swim.tables.reading import Row, Table

# Columns that `swim simulate` writes.
ASSIGNMENT, PASSAGE, LENDER, SIMULATED = "task_text", "passage", "traits_of_task", "simulated"

NewTask = tuple[str, str, str]
"""The task whose traits an unknown assignment takes, its text and its passage."""


def read_essays(
    table: Table, columns: dict[str, int], rubric: Rubric, task: str | int | None, task_text: str | None
) -> dict[NewTask | None, dict[int, Episode]]:
    """By row number, under None for the run's own tasks. An assignment's wording outranks its name or number."""
    chosen = None if task is None else find_task(rubric, task)
    keys = task_keys(rubric)
    written = {"assignment": ASSIGNMENT, "passage": PASSAGE, "lender": LENDER}
    columns = columns | {role: found for role, name in written.items() if (found := table.find(name)) is not None}

    def cell(row: Row, role: str) -> str:
        return clean_text(row.cells[columns[role]]) if role in columns else ""

    @cache
    def by_wording(text: str, passage: str, named: str | None) -> str | None:
        if same := tasks_worded(rubric, text):
            return max(same, key=lambda name: (bool(passage) and rubric.tasks[name].passage == passage, name == named))
        return named if named and not task_text and is_rewording(text, rubric.tasks[named].text) else None

    def by_name(row: Row) -> str:
        if chosen or "task" not in columns:
            return chosen or only_task(rubric)
        return row_tasks(rubric, table, [row], columns["task"])[0]

    essays: dict[NewTask | None, dict[int, Episode]] = defaultdict(dict)
    for row in table.rows:
        if not is_essay(text := essay_text(table, row, columns["text"])):
            continue
        example = Episode(f"row {row.number} of {table.path.name}", "", "test", text, {})
        named, new = chosen or keys.get(task_key(cell(row, "task"))), None
        assignment, passage = clean_text(task_text or "") or cell(row, "assignment"), cell(row, "passage")
        lender = keys.get(task_key(cell(row, "lender")))
        if not assignment:
            name = named or by_name(row)
        elif not lender and (known := by_wording(assignment, passage, named)):
            name = known
        else:
            name = chosen or lender or lending_task(rubric)
            new = name, assignment, passage
        essays[new][row.number] = replace(example, task=name)
    return essays
