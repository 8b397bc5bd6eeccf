"""Typed answers to mathematics problems, as choices among what students really answered."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any, Literal

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.core.records import Attempts, LeftOut
from swim.domains.math.assist import read_assist
from swim.domains.math.audit import doubted
from swim.domains.math.choices import commonest, shared_choices
from swim.domains.math.marking import spelling
from swim.domains.math.problems import Log, Response
from swim.domains.math.prompts import MathPrompter
from swim.domains.math.tables import FIELDS, read_tables
from swim.students.chat_model import ChatModel
from swim.students.columns import refuse_unknown_fields
from swim.students.data import StudentDataModule

SAMPLE = Path(__file__).parent / "sample"
CHOICES = 4
ATTEMPTS_SHOWN = 6
CHARACTERS_SHOWN = 300


class MathDataModule(StudentDataModule):
    """`path` is FoundationalASSIST's folder, a folder with a `problems` and a `responses` table, or one table with
    the columns student, problem, answer and key. Without it, a small synthetic sample is read.

    Args:
        columns: Your name for a column of a plain table, such as {student: Pupil}.
        choices: With `shared`, four problems have the same choices, which no held-out answer has shaped. `with_answer`
            is StudentSim's four, which always hold the student's own answer and so can give it away.
        history: `brief` gives recent accuracy. `full` adds each skill's, and the latest attempts at this skill.
        context_attempts: So many of a student's first attempts only inform the profile.
        audit: A model that solves each problem. Those whose key it does not confirm only inform profiles.
    """

    def __init__(
        self,
        prompt: MathPrompter | None = None,
        columns: dict[str, str] | None = None,
        history: Literal["brief", "full"] = "brief",
        context_attempts: int = 0,
        audit: ChatModel | None = None,
        choices: Literal["shared", "with_answer"] = "shared",
        **kwargs: Any,
    ) -> None:
        super().__init__(prompt=prompt or MathPrompter(), **kwargs)
        self.columns = columns or {}
        self.history = history
        self.context_attempts = context_attempts
        self.audit = audit
        self.choices = choices
        if choices == "with_answer":  # it would learn that a rare choice is only offered to the student who gives it
            self.knowledge_students = 0
        refuse_unknown_fields(self.columns, FIELDS)

    @cached_property
    def log(self) -> Log:
        path = self.path or SAMPLE
        if not path.is_dir() and path.stem.lower() not in ("interactions", "responses"):
            return read_tables(path, None, self.columns)
        folder = path if path.is_dir() else path.parent
        files = {f.stem.lower(): f for f in [*sorted(folder.glob("[Dd]ata/*.*")), *sorted(folder.glob("*.*")), path]}
        if "interactions" in files and "problems" in files:
            return read_assist(files["interactions"], files["problems"], files.get("skills"))
        if "responses" in files:
            return read_tables(files["responses"], files.get("problems"), self.columns)
        raise UserError(f"{folder} has neither Interactions.csv with Problems.csv, nor a table called responses.")

    def attempts(self) -> Attempts:
        log = self.log
        answered = {name: problem for name, problem in log.problems.items() if name in log.counts}
        unused = dict.fromkeys(doubted(answered, self.audit) if self.audit else (), "the audit doubts its key")
        if self.choices == "with_answer":
            all_right = (name for name in answered if not self._wrong[name])
            unused |= dict.fromkeys(all_right, "every answer is right, so there is nothing to choose among")
        sizes = Counter(response.student for response in log.responses if response.problem_id not in unused)
        needed = self.needed(sizes)
        seen, records = Counter[str](), []
        for response in sorted((r for r in log.responses if r.student in needed), key=lambda r: r.time):
            seen[response.student] += 1
            only_context = response.problem_id in unused or seen[response.student] <= self.context_attempts
            records.append(self._record(response, only_context))
        left_out = log.left_out + [LeftOut(f"problem {name[:40]}", reason) for name, reason in sorted(unused.items())]
        notes = [
            f"{len(log.responses):,} answers of {len(sizes):,} students to {len(answered):,} problems.",
            *log.notes,
        ]
        return Attempts(
            records, left_out, notes + ([] if self.path else ["This is the bundled sample. It is synthetic."])
        )

    def prepare(self, records: Sequence[Episode]) -> list[Episode]:
        def choices(record: Episode, turn: str) -> tuple[str, ...]:
            options = self._options(record)
            Random(derive_seed(self.split_seed, record.student, record.time, turn)).shuffle(options)
            return tuple(options)

        return [
            replace(r, choices=choices(r, "first"), target_choices=choices(r, "second") if r.guided else ())
            for r in records
        ]

    def offered(self, record: Episode) -> Episode:
        return replace(record, choices=tuple(self._options(record)))

    def profile(self, earlier: Sequence[Episode], upcoming: Episode | None) -> str:
        lines = [self.prompter.profile(earlier)]
        if self.history == "full":
            attempted = Counter(record.details["skill"] for record in earlier)
            right = Counter(record.details["skill"] for record in earlier if not self.prompter.is_wrong(record))
            lines += [
                f"{skill or 'Other'}: {right[skill]} of {count} right" for skill, count in attempted.most_common()
            ]
            alike = [r for r in earlier if upcoming is None or r.details["skill"] == upcoming.details["skill"]]
            for record in alike[-ATTEMPTS_SHOWN:]:
                verdict = f"wrong; the key is {record.key}" if self.prompter.is_wrong(record) else "right"
                lines.append(f"Earlier: {record.problem[:CHARACTERS_SHOWN]} Answered {record.answer} ({verdict})")
        return "\n".join(lines)

    def judge(self, records: Sequence[Episode], answers: Sequence[str]) -> list[float]:
        """A simulated answer is marked as a student's is: any right one stands for the key."""

        def marked(record: Episode, reply: str) -> str:
            answer = spelling(reply, record.key or "")
            name = record.details.get("problem_id")
            return str(record.key) if name and self.log.is_right(name, answer) else answer

        return super().judge(records, [marked(*pair) for pair in zip(records, answers, strict=True)])

    def _record(self, response: Response, history_only: bool) -> Episode:
        """A right answer equals its record's key, so that there is one right choice however it is spelt."""
        problem = self.log.problems[response.problem_id]
        answer, key = response.answer, problem.keys[0]
        if answer not in self._wrong[response.problem_id]:
            answer = key = key if self.choices == "shared" else answer
        return Episode(
            student=response.student,
            time=response.time,
            problem=problem.text,
            text=answer,
            key=key,
            details={"problem_id": response.problem_id, "skill": problem.skill},
            history_only=history_only,
        )

    def _options(self, record: Episode) -> list[str]:
        name = record.details["problem_id"]
        if self.choices == "shared":
            return list(self._shared.get(name, ()))
        return list(dict.fromkeys([record.answer, str(record.key), *commonest(self._wrong[name])]))[:CHOICES]

    @cached_property
    def _wrong(self) -> dict[str, Counter[str]]:
        """For each problem, how many students gave each wrong answer."""
        return {
            name: Counter({answer: count for answer, count in given.items() if not self.log.is_right(name, answer)})
            for name, given in self.log.counts.items()
        }

    @cached_property
    def _shared(self) -> dict[str, list[str]]:
        """A problem that has only held-out answers gets no choices, so its answer is written freely."""
        selection, given = self.selection, Counter((r.problem_id, r.answer) for r in self.log.responses)
        known = Counter(response.problem_id for response in self.log.responses)
        on_roster = map(selection.history, self.roster.students)
        for history in selection.histories.values() if self.split_pool else on_roster:
            parts = history.split(self.val_share, self.test_share)
            for record in (*parts["val"], *parts["test"]):
                given[record.details["problem_id"], record.answer] -= 1
                known[record.details["problem_id"]] -= 1
        wrong = defaultdict[str, Counter[str]](Counter)
        for (name, answer), count in (+given).items():
            if answer in self._wrong[name]:
                wrong[name][answer] = count
        problems = {name: self.log.problems[name] for name in +known}
        return shared_choices(problems, wrong, selection.unseen, self.split_seed)
