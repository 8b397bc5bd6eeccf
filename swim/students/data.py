"""Students' answers as a DataModule."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import log
from pathlib import Path
from typing import Any

from swim.core.episode import Episode, Split
from swim.core.errors import UserError
from swim.core.hashing import digest
from swim.core.records import Corpus
from swim.core.rubric import Rubric
from swim.core.subject import Subject
from swim.students.controls import seeded_subset, with_controls
from swim.students.forecast import Forecast
from swim.students.pseudonyms import SECRET_VARIABLE, are_keyed, require_own_secret, stored_students
from swim.students.roster import Naming, Roster
from swim.students.selection import Selection
from swim.students.source import StudentSource
from swim.students.stored import StoredStudent, write_problems

Baseline = Callable[[Sequence[Episode]], Sequence[str | None]]
"""An answer to each record, plain or guided, or None where the baseline has none."""
Odds = Callable[[Episode], Sequence[float]]
"""The log-probability of each option of a plain record."""

WORDLESS = re.compile(r"[-+*/=%.,\d ]{0,8}|[A-Z]|[a-h][1-8][a-h][1-8][qrbn]?")
"""A short number, the letter of a choice or a move."""
QUOTING_FIELDS = ("text", "answer", "expected")
"""Of a row of predictions. A simulator may repeat what it was trained on, and a choice may be the student's own."""


class StudentDataModule(StudentSource):
    """Students' answers, split by time within each student, with guided records mixed in.

    To bring a subject, subclass `Subject`. One that has options for its data also overrides this class's methods.
    """

    def baselines(self) -> dict[str, Baseline]:
        return {"most_common": self._most_common, "always_right": _always_right}

    def odds_baselines(self) -> dict[str, Odds]:
        baselines: dict[str, Odds] = {"most_common": self._usual_odds, "uniform": self._even_odds}
        if not (forecast := self.forecast):
            return baselines
        return {"knowledge": lambda record: forecast.priors[record.id], **baselines}

    @cached_property
    def forecast(self) -> Forecast | None:
        """None if there is no knowledge model, as where answers are written freely."""
        forecast = Forecast(self.selection, self._chosen) if self._chosen else None
        return forecast if forecast and forecast.training else None

    @cached_property
    def _chosen(self) -> list[Episode]:
        """The records that a knowledge model gives odds for."""
        return (
            [r for r in self.records() if not r.guided and self.prompter.options(r)] if self.knowledge_students else []
        )

    @cached_property
    def selection(self) -> Selection:
        return Selection(self, self.found.records)

    @property
    def roster(self) -> Roster:
        return self.selection.roster

    @property
    def names(self) -> dict[str, str]:
        """Each student's pseudonym, by the name in the data."""
        return self.selection.names

    @cached_property
    def fingerprint(self) -> str:
        """The same under any secret."""
        people = {student: self.naming.person(name) for name, student in self.names.items()}

        def whole(record: Episode) -> dict[str, Any]:
            return record.whole() | {"student": people.get(record.student, record.student), "text": reply(record)}

        reply = self.prompter.reply
        parts: list[Any] = [self.rubric.to_dict(), list(map(whole, self.records()))]
        if self._chosen:  # a knowledge model also reads the answers that are not records
            steps = (step for history in self.selection.everyone.values() for step in history.records)
            parts.append([(s.id, s.time, s.problem, s.text, s.key, s.choices, s.details.get("skill")) for s in steps])
        return digest(*parts)

    def setup(self, stage: str) -> None:
        module: Any = self.trainer and self.trainer.lightning_module
        if module and len(set(module.gather([self.naming.pseudonym("")]))) > 1:
            raise UserError(f"The nodes have different secrets for pseudonyms. Set one {SECRET_VARIABLE} on all.")

    def read(self) -> Corpus:
        records, refused = self.selection.records()
        self.pool = sorted(self.roster.pool)
        return Corpus(
            Rubric({}),
            self.rendered(records, self.selection.pseudonyms),
            self.found.left_out + refused,
            self.found.notes,
        )

    def rendered(self, records: Sequence[Episode], pseudonyms: Mapping[str, str]) -> list[Episode]:
        """Each student's label gives way to their pseudonym."""
        return [replace(r, task=self.prompter.shared(r), student=pseudonyms[r.student]) for r in records]

    def records(self, split: Split | None = None) -> list[Episode]:
        return [record for record in self.corpus.examples if split in (None, record.split)]

    def examples(self, split: Split) -> list[Episode]:
        return [record for record in self.records(split) if record.pooled or split != "train"]

    def personal_examples(self) -> dict[str, list[Episode]]:
        own: dict[str, list[Episode]] = {student: [] for student in self.roster.students}
        for record in self.records("train"):
            own.get(record.student, []).append(record)
        return own

    def owner(self, example: Episode) -> str:
        return example.student

    def label(self, example: Episode) -> str:
        return example.label

    def as_known_to(self, model_dir: Path) -> list[Episode]:
        stored = stored_students(model_dir)
        remedy = "copy the files adapter_* of somebody else's run to a new folder, and start from that"
        require_own_secret(stored, model_dir, remedy)
        if not stored or are_keyed(stored) == self.naming.keyed:
            return self.corpus.examples
        theirs = {student: Naming(are_keyed(stored)).pseudonym(name) for name, student in sorted(self.names.items())}
        return [replace(record, student=theirs.get(record.student, record.student)) for record in self.records()]

    def public_row(self, row: dict[str, Any]) -> dict[str, Any]:
        worded = (field for field in QUOTING_FIELDS if field in row and not WORDLESS.fullmatch(row[field]))
        return row | {"task": None} | dict.fromkeys(worded)

    def evaluated(self, split: Split) -> list[Episode]:
        records = self.records(split)
        subset = seeded_subset(records, self.max_eval, self.split_seed)
        return list(with_controls(subset, records, self.prompter, self.split_seed))

    def latest(self, student: str) -> StoredStudent:
        records = self.selection.history(student).records
        profile = self.profile(records, None)
        stored = StoredStudent(
            profile, self.latest_details(records), records[0].label, self.is_public(profile, records)
        )
        if not self.forecast:
            return stored
        now = records[-1].time + self.forecast.knowledge.clock.pace
        history = [replace(record, time=record.time - now) for record in records]
        return replace(stored, history=history, keeps_track=profile == self.prompter.profile(records))

    def save(self, model_dir: Path) -> None:
        for student in self.roster.students:
            self.latest(student).write(model_dir, student, self.prompter)
        if self.forecast:
            self.forecast.knowledge.save(model_dir)
            write_problems(model_dir, self.forecast.problems().values(), self.prompter)

    @cached_property
    def _given(self) -> dict[tuple[bool, str | None], Counter[str]]:
        """How often each training answer was given, plain or guided, to each problem and with None to any."""
        counts: dict[tuple[bool, str | None], Counter[str]] = defaultdict(Counter)
        training = [record for record in self.records("train") if record.mode != "negated"]
        if self.forecast:  # a baseline has all that the knowledge model has
            training = [*self.forecast.training, *(r for r in training if r.guided or r.id not in self.forecast.kept)]
        for seen in training:
            for problem in (seen.problem, None):
                counts[seen.guided, problem][self.prompter.taken(seen)] += 1
        return counts

    def _most_common(self, records: Sequence[Episode]) -> list[str | None]:
        """The training answer given most often to the problem, or else to any, among those that could be given."""

        def answer(record: Episode) -> str | None:
            here, anywhere = self._given[record.guided, record.problem], self._given[record.guided, None]
            options = self.prompter.options(record) or here or anywhere
            return max(options, key=lambda option: (here[option], anywhere[option]), default=None)

        return [answer(record) for record in records]

    def _usual_odds(self, record: Episode) -> list[float]:
        """Each option's share of the problem's training answers, with two more that are spread like those to any."""
        here, anywhere, options = (
            self._given[False, record.problem],
            self._given[False, None],
            self.prompter.options(record),
        )
        total = sum(anywhere[option] + 1 for option in options)
        counts = [here[option] + 2 * (anywhere[option] + 1) / total for option in options]
        return [log(count / sum(counts)) for count in counts]

    def _even_odds(self, record: Episode) -> list[float]:
        return [-log(count := len(self.prompter.options(record)))] * count


class SubjectDataModule(StudentDataModule):
    """The logs of any `Subject`.

    Args:
        subject: Reads `path`, words its problems and grades its answers.
    """

    def __init__(self, subject: Subject, **kwargs: Any) -> None:
        super().__init__(prompt=subject, **kwargs)


def _always_right(records: Sequence[Episode]) -> list[str | None]:
    return [record.target if record.guided else record.key for record in records]
