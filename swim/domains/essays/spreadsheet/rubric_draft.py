"""A first rubric.yaml for a table, and an account of what each column was taken for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import yaml

from swim.core.errors import UserError
from swim.core.rubric import Scale, Task
from swim.domains.essays.naming import task_key
from swim.domains.essays.spreadsheet.column_guess import Column, guess_roles
from swim.domains.essays.spreadsheet.corpus import repeats_essays
from swim.domains.essays.spreadsheet.rubric_file import ONLY_TASK, ROLES, RUBRIC_VERSION
from swim.domains.essays.spreadsheet.trait_guess import TraitGuess, guess_traits, settle_doubts
from swim.tables.cells import describe_scale, describe_step, is_filled
from swim.tables.reading import Table

ROLE_MEANINGS = {
    "text": "the essay",
    "id": "the essay's id",
    "task": "the task",
    "student": "the student, used only to keep each in one split",
    "rater": "the rater, whose rows for one essay are averaged",
    "split": "your own split",
    "assignment": "each task's assignment",
    "passage": "each task's passage",
}
LONGEST_TASK_NAME = 40
VARIES = "it differs between the rows of one essay (for a row a rater, give --rater; a trait needs its own column)"


@dataclass(frozen=True)
class RubricDraft:
    """`account` pairs each column's name with what it was taken for. `tasks` is by name.

    `doubts` are the columns that only their values spoke for or against.
    """

    text: str
    account: list[tuple[str, str]]
    essays: list[str]
    tasks: dict[str, Task]
    doubts: list[str]


def draft_rubric(table: Table, chosen: dict[str, str], traits: Sequence[str], levels: Sequence[str]) -> RubricDraft:
    """`chosen`, `traits` and `levels` are what the user settled by flag; everything else is guessed."""
    columns, roles = guess_roles(table, chosen, traits)
    named = {table.find(name) for name in traits}
    rest = [column for column in columns if column not in roles.values()]
    candidates = [column for column in rest if column.position in named] if traits else rest
    row_tasks, wording = _tasks(roles)
    reasons = {} if traits else _varying(candidates, roles)
    candidates = [column for column in candidates if column.position not in reasons]
    guesses, refused = guess_traits(table, candidates, row_tasks, levels, chosen=bool(traits))
    doubts = [] if traits else settle_doubts(table, guesses, refused)
    reasons |= refused

    meanings = {column.position: f"not used: {reasons.get(column.position, 'not in --traits')}" for column in rest}
    meanings |= {column.position: ROLE_MEANINGS[role] for role, column in roles.items()}
    for name, guess in guesses.items():
        for column in guess.columns:
            rater = (
                f"rater {guess.source.raters.index(column.name) + 1} of " if column.name in guess.source.raters else ""
            )
            meanings[column.position] = f"{rater}trait {name}: {describe_scale(guess.scale)}"
            if column.name in doubts:
                meanings[column.position] += " (guessed from its values alone)"
    account = [(column.name or "(no name)", meanings[column.position]) for column in columns]
    if not guesses:
        raise UserError(
            f"{table.path} has no scores that swim recognises, and swim learns from scored essays.\n"
            f"{show_account(account)}\nIf some of these columns are scores, name them with --traits."
        )

    tasks = {
        task: Task(text, {name: g.by_task[task] for name, g in guesses.items() if task in g.by_task}, passage)
        for task, (text, passage) in wording.items()
    }
    text = "\n".join(_lines(table, roles, guesses, tasks)) + "\n"
    return RubricDraft(text, account, roles["text"].cells, tasks, doubts)


def _varying(columns: Sequence[Column], roles: dict[str, Column]) -> dict[int, str]:
    """Where essays are repeated, what changes between an essay's rows is about a part or a trait, not the essay."""
    if "rater" in roles or not repeats_essays(roles["text"].cells):
        return {}
    varying = {}
    for column in columns:
        filled = {pair for pair in zip(roles["text"].cells, column.cells, strict=True) if is_filled(pair[1])}
        if len(filled) > 1.1 * len({text for text, _ in filled}):
            varying[column.position] = VARIES
    return varying


def show_account(account: Sequence[tuple[str, str]]) -> str:
    names = [" ".join(name.split())[:LONGEST_TASK_NAME] for name, _ in account]
    width = max(map(len, names))
    return "\n".join(f"  {name:<{width}}  {meaning}" for name, (_, meaning) in zip(names, account, strict=True))


def _tasks(roles: dict[str, Column]) -> tuple[list[str], dict[str, tuple[str, str]]]:
    """The task of each row, and each task's assignment and passage. Cells that spell out the task get numbers."""
    if "task" not in roles:
        return [ONLY_TASK] * len(roles["text"].cells), {ONLY_TASK: ("", "")}
    cells = roles["task"].cells
    spelled_out = any(len(cell) > LONGEST_TASK_NAME for cell in cells) and "assignment" not in roles
    names: dict[str, str] = {}
    wording = {}
    for row, cell in enumerate(cells):
        if cell and task_key(cell) not in names:
            name = names[task_key(cell)] = str(len(names) + 1) if spelled_out else cell.removesuffix(".0")
            assignment, passage = (roles[key].cells[row] if key in roles else "" for key in ("assignment", "passage"))
            wording[name] = (cell if spelled_out else assignment, passage)
    return [names.get(task_key(cell), "") for cell in cells], wording


def _lines(
    table: Table, roles: dict[str, Column], traits: dict[str, TraitGuess], tasks: dict[str, Task]
) -> Iterable[str]:
    yield f"version: {RUBRIC_VERSION}"
    if table.sheet:
        yield f"sheet: {_quoted(table.sheet)}"
    yield "columns:"
    yield from (f"  {role}: {_quoted(roles[role].name)}" for role in ROLES if role in roles)
    yield "\n# The ranges are those found in the table. Widen them to your rubric's, and delete what is not a trait."
    yield "traits:"
    for name, guess in traits.items():
        source = [f"column: {_quoted(guess.source.column)}"] if guess.source.column else []
        if guess.source.raters:
            source.append(f"raters: {_listed(guess.source.raters)}")
        yield f"  {_quoted(name)}: {{{', '.join([*source, _scale(guess.scale)])}}}"
    yield "\n# `text` is what the students were asked to write. Add `passage` for a source that they read."
    yield "tasks:"
    for name, task in tasks.items():
        yield f"  {_quoted(name)}:"
        yield f"    text: {_quoted(task.text)}"
        if task.passage:
            yield f"    passage: {_quoted(task.passage)}"
        own = {trait: scale for trait, scale in task.traits.items() if scale != traits[trait].scale}
        if own:
            yield "    traits:"
            yield from (f"      {_quoted(t)}: {{{_scale(own[t]) if t in own else ''}}}" for t in task.traits)
        elif 0 < len(task.traits) < len(traits):
            yield f"    traits: {_listed(task.traits)}"


def _scale(scale: Scale) -> str:
    if scale.labels:
        return f"levels: {_listed(scale.labels)}"
    return f"min: {scale.min}, max: {scale.max}" + ("" if scale.step == 1 else f", step: {describe_step(scale.step)}")


def _listed(names: Iterable[str]) -> str:
    return f"[{', '.join(map(_quoted, names))}]"


def _quoted(text: str) -> str:
    if re.fullmatch(r"[A-Za-z]\w*", text) and yaml.safe_load(text) == text:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).strip()
