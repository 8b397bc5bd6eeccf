"""A table and its rubric file, read together as a corpus."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor
from statistics import fmean

from swim.core.episode import SPLITS, Episode, Split, text_key
from swim.core.errors import UserError, name_some
from swim.core.records import Corpus, LeftOut
from swim.core.rubric import Rubric, Scale, Scores, Task
from swim.core.spelling import clean_text, fold, person_key
from swim.domains.essays.naming import task_key, task_keys
from swim.domains.essays.splits import SPLIT_WORDS, count_straddlers, draw_splits, linked_groups
from swim.domains.essays.spreadsheet.ids import nameless_ids
from swim.domains.essays.spreadsheet.rubric_file import ONLY_TASK, ROLES, RubricFile
from swim.tables.cells import is_filled, is_spreadsheet_error, parse_number
from swim.tables.reading import Row, Table

USUAL_ROLES = tuple(role for role in ROLES if role != "rater")
"""Found by their names, if the rubric file has no `columns`."""
MAX_ESSAY_CHARACTERS = 50_000
COLUMNS_FILE = "columns.json"
WORDS_TO_TELL_APART = 10
"""Two students may well write the same text if it is shorter."""


def essay_text(table: Table, row: Row, column: int) -> str:
    text = clean_text(row.cells[column])
    if len(text) > MAX_ESSAY_CHARACTERS:
        raise UserError(
            f"{table.where(row, column)}: the essay has {len(text):,} characters; "
            f"the limit is {MAX_ESSAY_CHARACTERS:,}. Shorten it or remove the row."
        )
    return text


def is_essay(cell: str) -> bool:
    return is_filled(cell) and not is_spreadsheet_error(cell)


def repeats_essays(texts: Sequence[str]) -> bool:
    """Whether a table has a row for each part, rater or trait, with the whole essay on all of them."""
    long = [text for text in texts if len(text.split(maxsplit=WORDS_TO_TELL_APART)) >= WORDS_TO_TELL_APART]
    return len(long) - len(set(long)) > len(texts) / 3


def mean_on_scale(scores: Sequence[float], scale: Scale) -> float:
    """The level nearest to the mean; halfway between two, the higher."""
    return scale.values[floor(fmean(map(scale.level, scores)) + 0.5)]


@dataclass(frozen=True)
class Entry:
    """A row with an essay and scores. `raters` has the scores of a trait's two columns, where it has two."""

    row: Row
    example: Episode
    raters: tuple[Scores, Scores]


class TableCorpusReader:
    """Student names are used to split and are then dropped: no example, note or message holds one."""

    def __init__(self, table: Table, spec: RubricFile, hide_ids: bool = True) -> None:
        self.table = table
        self.hide_ids = hide_ids
        self.spec = spec
        self.columns = self._find_roles()
        self.score_columns = {name: self._require(t.column) for name, t in spec.traits.items() if t.column}
        self.rater_columns = {name: [self._require(rater) for rater in t.raters] for name, t in spec.traits.items()}
        self.tasks = dict(spec.tasks)
        self.task_names = task_keys(Rubric(self.tasks))
        self.unused_cells: dict[str, list[int]] = defaultdict(list)
        self.remarks: list[str] = []
        self.left_out: list[LeftOut] = []

    def _require(self, name: str) -> int:
        return self.table.require(name, f"Correct the name in {self.spec.path}.")

    def _find_roles(self) -> dict[str, int]:
        if self.spec.columns:
            columns = {role: self._require(name) for role, name in self.spec.columns.items()}
        else:
            columns = {role: found for role in USUAL_ROLES if (found := self.table.find(role)) is not None}
        if "text" not in columns:
            columns["text"] = self.table.require("text", f"Set `text` under `columns` in {self.spec.path}.")
        if "task" not in columns and len(self.spec.tasks) > 1:
            raise UserError(f"{self.spec.path} has several tasks. Set `task` under `columns` to tell them apart.")
        if "task" in columns and columns["task"] == columns.get("student"):
            raise UserError(
                f"{self.spec.path} has one column for task and student, and runs store task names. Unset one."
            )
        if "id" in columns and columns["id"] == columns.get("student"):
            del columns["id"]  # ids are stored in runs
        return columns

    def column_name(self, role: str) -> str | None:
        return self.table.columns[self.columns[role]].strip() if role in self.columns else None

    def read(self, shares: Sequence[float], seed: int) -> Corpus:
        if not (entries := [self._merged(same) for same in self._by_essay(self._entries())]):
            raise UserError(f"{self.table.path} has no scores beside any essay. swim learns from scored essays.")
        names = [self._cell(entry.row, "student") for entry in entries]
        examples = self._nameless(entries, names) if self.hide_ids else [entry.example for entry in entries]
        rater_scores = {e.id: entry.raters for e, entry in zip(examples, entries, strict=True) if entry.raters[0]}
        students = list(map(person_key, names))
        split = self._split(examples, students, shares, seed)
        rubric = self._rubric(split)
        return Corpus(rubric, split, self.left_out, self._notes(rubric, split, students), rater_scores)

    def _entries(self) -> list[Entry]:
        entries = []
        for count, row in enumerate(self.table.rows, 1):
            if not is_essay(text := essay_text(self.table, row, self.columns["text"])):
                self._leave_out(row, f"no essay text, only {text}" if text else "no essay text")
                continue
            task = self._task(row)
            scores, by_rater = self._scores(row, task)
            if not scores:
                self._leave_out(row, "no scores")
                continue
            essay_id = self._cell(row, "id") or (f"#{count}" if "id" in self.columns else str(count))
            entries.append(Entry(row, Episode(essay_id, task, self._own_split(row), text, scores), by_rater))
        return entries

    def _leave_out(self, row: Row, reason: str) -> None:
        self.left_out.append(LeftOut(self.table.where(row), reason))

    def _by_essay(self, entries: list[Entry]) -> list[list[Entry]]:
        """Rows are of one essay if they share an id or, where essays are repeated, a task, student and text."""
        by_text = repeats_essays([entry.example.text for entry in entries])
        by_text |= "rater" in self.columns and "id" not in self.columns
        texts = [
            repr((e.example.task, person_key(self._cell(e.row, "student")), e.example.text))
            if by_text and len(e.example.text.split()) >= WORDS_TO_TELL_APART
            else ""
            for e in entries
        ]
        return [[entries[i] for i in group] for group in linked_groups([e.example.id for e in entries], texts)]

    def _merged(self, same: list[Entry]) -> Entry:
        """One entry from an essay's rows. Their scores may differ only if different raters gave them."""
        first = same[0]
        if len(same) == 1:
            return first
        by_rater: dict[str, Scores] = defaultdict(dict)
        for entry in same:
            self._refuse_other_essay(entry, first)
            known = by_rater[person_key(self._cell(entry.row, "rater"))]
            if entry.example.scores.items() <= known.items():
                self._leave_out(entry.row, "repeats an earlier row's essay and scores")
            if any(known.setdefault(trait, score) != score for trait, score in entry.example.scores.items()):
                raise UserError(
                    f"{self.table.where(entry.row)} scores the essay of row {first.row.number} differently. If each "
                    f"rater has a row, set `rater` under `columns` in {self.spec.path}. If each trait has a row, give "
                    "each a column instead."
                )
        scores: Scores = {}
        raters: tuple[Scores, Scores] = ({}, {})
        for trait, scale in self.tasks[first.example.task].traits.items():
            if ratings := [given[trait] for _, given in sorted(by_rater.items()) if trait in given]:
                scores[trait] = mean_on_scale(ratings, scale)
            if len(ratings) > 1:
                raters[0][trait], raters[1][trait] = ratings[:2]
        return Entry(first.row, replace(first.example, scores=scores), raters if raters[0] else first.raters)

    def _refuse_other_essay(self, entry: Entry, first: Entry) -> None:
        if (entry.example.task, entry.example.text) != (first.example.task, first.example.text):
            raise UserError(
                f"{self.table.where(entry.row, self.columns['id'])}: row {first.row.number} has the same id. Give "
                f"each essay one row and its own id, or remove `id` from {self.spec.path} to have them numbered."
            )
        if entry.example.split != first.example.split:
            raise UserError(f"{self.table.where(entry.row)}: row {first.row.number} has this essay in another split.")

    def _nameless(self, entries: list[Entry], students: list[str]) -> list[Episode]:
        safe = nameless_ids([entry.example.id for entry in entries], students, self.tasks)
        if len(safe) < len(entries):
            self.remarks.append(f"{len(entries) - len(safe):,} ids may hold a name, and are replaced by row numbers.")
        return [e.example if e.example.id in safe else replace(e.example, id=f"row {e.row.number}") for e in entries]

    def _cell(self, row: Row, role: str) -> str:
        cell = clean_text(row.cells[self.columns[role]]) if role in self.columns else ""
        if is_spreadsheet_error(cell):
            raise UserError(
                f"{self.table.where(row, self.columns[role])}: {cell!r} is a spreadsheet's error. Correct it."
            )
        return cell

    def _task(self, row: Row) -> str:
        cell = self._cell(row, "task")
        if not cell and (len(self.spec.tasks) == 1 or "task" not in self.columns):
            cell = next(iter(self.tasks), ONLY_TASK)
        key = task_key(cell)
        if key not in self.task_names:
            where = self.table.where(row, self.columns.get("task"))
            if not cell:
                raise UserError(f"{where}: the task is empty. Fill it in on every row (merged cells fill only one).")
            if self.spec.tasks:
                raise UserError(
                    f"{where}: {cell[:40]!r} is not one of the tasks ({name_some(self.tasks)}). "
                    f"Correct the cell, or add the task to {self.spec.path}."
                )
            self.task_names[key] = name = cell.removesuffix(".0")
            self.tasks[name] = Task("", self.spec.scales)
        return self.task_names[key]

    def _scores(self, row: Row, task: str) -> tuple[Scores, tuple[Scores, Scores]]:
        scales = self.tasks[task].traits
        scores: Scores = {}
        first: Scores = {}
        second: Scores = {}
        for trait, scale in scales.items():
            ratings = [s for column in self.rater_columns[trait] if (s := self._score(row, column, scale)) is not None]
            if len(ratings) == 2:
                first[trait], second[trait] = ratings
            if trait in self.score_columns and (s := self._score(row, self.score_columns[trait], scale)) is not None:
                scores[trait] = s
            elif ratings:
                scores[trait] = mean_on_scale(ratings, scale)
        for trait, column in self.score_columns.items():
            if trait not in scales and parse_number(row.cells[column]) is not None:
                self.unused_cells[f"Task {task} has no trait {trait}, so its scores are not used"].append(row.number)
        return scores, (first, second)

    def _score(self, row: Row, column: int, scale: Scale) -> float | None:
        score = self.table.score(row, column, scale, f"Correct the cell, or the scale in {self.spec.path}.")
        if score is None and (mark := row.cells[column].strip()):
            name = self.table.columns[column].strip()
            self.unused_cells[f"{mark!r} in column {name!r} is taken as not scored"].append(row.number)
        return score

    def _own_split(self, row: Row) -> Split:
        if "split" not in self.columns:
            return "train"
        if (cell := fold(self._cell(row, "split"))) not in SPLIT_WORDS:
            raise UserError(
                f"{self.table.where(row, self.columns['split'])}: {cell[:40]!r} is not train, val or test. "
                f"Correct the cell, or remove `split` from {self.spec.path} to have the essays split for you."
            )
        return SPLIT_WORDS[cell]

    def _split(self, examples: list[Episode], students: list[str], shares: Sequence[float], seed: int) -> list[Episode]:
        if "split" in self.columns:
            if any(example.split == "val" for example in examples):
                return examples
            # Training needs some essays to validate on. The user's test essays stay as they are.
            shares = (*shares[:2], 0)
            self.remarks.append("Your split column has no val, so those essays are drawn from its train.")
        free = [position for position, example in enumerate(examples) if example.split == "train"]
        drawn = draw_splits([examples[i] for i in free], [students[i] for i in free], shares, seed)
        splits = dict(zip(free, drawn, strict=True))
        return [replace(example, split=splits.get(i, example.split)) for i, example in enumerate(examples)]

    def _rubric(self, examples: list[Episode]) -> Rubric:
        """Only what the essays were scored on: a model cannot learn a task or trait that it never saw."""
        scored = {(example.task, trait) for example in examples for trait in example.scores}
        tasks = {}
        for name, task in self.tasks.items():
            if traits := {trait: scale for trait, scale in task.traits.items() if (name, trait) in scored}:
                tasks[name] = replace(task, traits=traits)
        used = {trait for _, trait in scored}
        return Rubric(tasks, tuple(trait for trait in self.spec.traits if trait in used))

    def _notes(self, rubric: Rubric, examples: list[Episode], students: list[str]) -> list[str]:
        notes = self.remarks + [f"{fact} (row {name_some(rows, 5)})." for fact, rows in self.unused_cells.items()]
        for name, task in self.tasks.items():
            if name not in rubric.tasks:
                notes.append(f"Task {name} has no scored essays and is left out.")
            elif unscored := [trait for trait in task.traits if trait not in rubric.tasks[name].traits]:
                notes.append(f"Task {name} has no scores for {name_some(unscored)}, left out of its traits.")
        if untold := [name for name, task in rubric.tasks.items() if not task.text]:
            notes.append(f"No assignment is given for task {name_some(untold)}: set `text` in {self.spec.path.name}.")
        if "split" in self.columns:
            labelings = {"students": students, "identical essays": [text_key(example.text) for example in examples]}
            for what, labels in labelings.items():
                if count := count_straddlers(labels, examples):
                    notes.append(f"Your split column puts {what} in more than one split ({count} of them).")
        elif "student" in self.columns:
            notes.append(f"Each of the {len(set(students) - {''})} students is in one split only.")
        if empty := [split for split in SPLITS if all(example.split != split for example in examples)]:
            notes.append(f"No essay is in the {' or '.join(empty)} split.")
        return notes
