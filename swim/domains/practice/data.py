"""Practice logs as students' data, with whole people held out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil, isnan
from random import Random
from typing import Any

import pandas as pd

from swim.core.episode import SPLITS, Episode, Split
from swim.core.errors import UserError
from swim.core.hashing import derive_seed, digest
from swim.core.records import Attempts, Corpus, LeftOut
from swim.core.subject import RIGHT, WRONG
from swim.domains.practice.make_sample import SAMPLE
from swim.domains.practice.reading import PracticeLog, read_practice
from swim.domains.practice.subject import Practice, is_typed_mistake
from swim.students.data import Odds, StudentDataModule
from swim.students.history import History
from swim.students.knowledge.log import Log
from swim.students.roster import Roster

FEWEST_STUDENTS = 3
UNHINTED_SHARE = 0.15
"""Of the mistakes that are trained on, so that the model can also word one for a problem that nobody has met."""


class PracticeLogDataModule(StudentDataModule):
    """`path` is a DataShop export, a table with a row for each answer, or one with a row for each student and a column
    for each item. Without it, a generated sample is read.

    Nothing is learnt from the roster: up to `students` people, but no more than `test_share` of all, are tested, and
    up to as many, but no more than `val_share`, validate. The knowledge model learns from everybody else.

    Args:
        columns: Your name for a column, such as {student: Pupil}.
    """

    prompter: Practice

    def __init__(self, prompt: Practice | None = None, columns: dict[str, str] | None = None, **kwargs: Any) -> None:
        super().__init__(prompt=prompt or Practice(), **kwargs)
        self.columns = columns or {}
        self.split_of: dict[str, Split] = {}
        """By the label of each student on the roster."""
        if not self.knowledge_students:
            raise UserError("A practice log needs its knowledge model: --data.knowledge_students must be at least 1.")

    @cached_property
    def log(self) -> PracticeLog:
        return read_practice(self.path or SAMPLE, self.columns)

    @cached_property
    def timed(self) -> bool:
        return self.log.timed

    @cached_property
    def fingerprint(self) -> str:
        """With the rows that do not become episodes."""
        rows = self.log.rows.assign(student=self.log.rows["student"].factorize()[0])
        return digest(super().fingerprint, int(pd.util.hash_pandas_object(rows, index=False).sum()))

    def attempts(self) -> Attempts:
        log, rows = self.log, self.log.rows
        left_out = [LeftOut(f"row {row}", reason) for reason, numbers in log.left_out.items() for row in numbers]
        sizes = (
            f"{len(rows):,} rows of {rows['student'].nunique():,} students on {rows['problem'].nunique():,} problems."
        )
        notes = [sizes, *log.notes, *([] if self.path else ["This is the bundled sample. It is generated."])]
        return Attempts(list(self._episodes(rows[self._is_needed])), left_out, notes)

    def further_log(self) -> Log | None:
        return None if self._is_needed.all() else Log.from_columns(self.log.rows[~self._is_needed])

    def roster_of(self, ranked: list[str], labels: Mapping[str, str], wanted: int | list[str]) -> Roster:
        if len(ranked) < FEWEST_STUDENTS:
            raise UserError(f"Whole people are held out, which takes {FEWEST_STUDENTS} students or more.")
        tested = ranked[: min(wanted, ceil(self.test_share * len(ranked)))] if isinstance(wanted, int) else wanted
        others = [student for student in ranked if student not in tested]
        validating = others[: min(len(tested), ceil(self.val_share * len(ranked)))]
        self.split_of = {labels[s]: "test" for s in tested} | {labels[s]: "val" for s in validating}  # type: ignore[assignment]
        pool = others[len(validating) :][: self.pool_size]
        return Roster(sorted([*tested, *validating], key=labels.__getitem__), frozenset(pool))

    def parts(self, history: History, on_roster: bool) -> dict[Split, list[Episode]]:
        """In no order, so that a limit on training records takes them from all stages of practice."""
        label = history.records[0].label
        own = self.split_of.get(label, "train")
        records = [replace(record, split=own) for record in history.records if not record.history_only]
        Random(derive_seed(self.split_seed, label)).shuffle(records)
        return {split: records if split == own else [] for split in SPLITS}

    def kin(self, record: Episode) -> str:
        return record.details["skill"] or record.problem

    def offered(self, record: Episode) -> Episode:
        mistake = self.common_mistakes.get(record.problem)
        return replace(record, details=record.details | {"mistake": mistake}) if mistake else record

    def prepare(self, records: Sequence[Episode]) -> list[Episode]:
        return list(map(self.offered, records))

    def corrections(self, records: Sequence[Episode]) -> list[Episode]:
        return super().corrections([record for record in records if is_typed_mistake(record) and record.key != RIGHT])

    def read(self) -> Corpus:
        corpus = super().read()
        return replace(corpus, examples=[*corpus.examples, *self._wordings(corpus.examples)])

    def fidelity(self, records: Sequence[Episode], answers: Sequence[str]) -> list[float]:
        """Whether the outcome is the real one."""
        pairs = zip(records, answers, strict=True)
        return [float((answer in (RIGHT, record.key)) != self.prompter.is_wrong(record)) for record, answer in pairs]

    def odds_baselines(self) -> dict[str, Odds]:
        assert self.forecast
        published = self.forecast.priors_by(self.forecast.published)
        return super().odds_baselines() | {"published": lambda record: published[record.id]}

    @cached_property
    def common_mistakes(self) -> dict[str, str]:
        """For each problem, the wrong answer that was typed most often in training."""
        selection, typed = self.selection, defaultdict[str, Counter[str]](Counter)
        training = selection.training_ids()
        for history in selection.everyone.values():
            for record in history.records:
                if record.id in training and is_typed_mistake(record):
                    typed[record.problem][record.answer] += 1
        return {problem: counts.most_common(1)[0][0] for problem, counts in typed.items()}

    def _wordings(self, records: Sequence[Episode]) -> Iterator[Episode]:
        for record in filter(is_typed_mistake, records):
            if wording := self.prompter.wording(record, WRONG):
                if record.split == "train" and Random(derive_seed(record.id)).random() < UNHINTED_SHARE:
                    wording = replace(wording, details=wording.details | {"mistake": ""})
                yield replace(wording, id=f"{record.id}-words")

    @cached_property
    def _is_needed(self) -> pd.Series:
        """The rows that become episodes. The others stay columns of numbers, which take far less memory."""
        rows = self.log.rows
        counts = rows.groupby("student")["right"].count()
        return rows["student"].isin(self.needed(counts[counts > 0].to_dict()))

    def _episodes(self, rows: pd.DataFrame) -> Iterator[Episode]:
        keys, last = self._keys(rows), dict[tuple[str, str], str]()
        for row in rows.itertuples(index=False):
            details = {"skill": row.skill, "tested": "test" in row.unit.lower()}
            details["last_mistake"] = last.get((row.student, row.problem), "")
            episode = Episode(student=row.student, time=row.time, problem=row.problem, details=details)
            if isnan(row.right):
                yield replace(episode, history_only=True)
                continue
            key, typed = keys.get(row.problem, RIGHT), self.prompter.normalise(row.answer)
            mistake = typed if typed and key not in (RIGHT, typed) and not self.prompter.same(typed, key) else WRONG
            if not row.right and mistake != WRONG:
                last[row.student, row.problem] = mistake
            yield replace(episode, key=key, text=key if row.right else mistake)

    def _keys(self, rows: pd.DataFrame) -> dict[str, str]:
        """The first that the log accepts, or else the commonest right answer. None if it has no typed answers."""
        typed = rows[rows["answer"] != ""]
        right = typed[typed["right"] == 1].groupby(["problem", "answer"]).size().sort_values(kind="stable")
        listed = typed[typed["keys"] != ""].drop_duplicates("problem")
        return dict(list(right.index)) | {
            p: k.partition("|")[0] for p, k in zip(listed["problem"], listed["keys"], strict=True)
        }
