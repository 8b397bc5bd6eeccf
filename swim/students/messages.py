"""StudentSim's own record files: JSON Lines of chats, already split and rendered."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from swim.core.episode import Episode, Split
from swim.core.errors import UserError
from swim.core.families import PROMPTERS
from swim.core.hashing import derive_seed, digest, file_hash
from swim.core.records import Corpus, LeftOut
from swim.core.rubric import Rubric
from swim.core.subject import Subject
from swim.students.data import StudentDataModule
from swim.students.roster import Roster, named_students
from swim.students.stored import StoredStudent

POOLED = ("pooled/train.jsonl", "stage1_pooled.jsonl")
FOLDERS: dict[str, Split] = {"players": "train", "stage2": "train", "test_st": "test", "test_mt": "test"}
VALIDATION_EVERY = 50
POOL = "pool"


class MessagesPrompter(Subject):
    """Gives the turns as they are written.

    Args:
        subject: Whose rules say when two answers are equal.
    """

    kind = "messages"
    role = ""

    def __init__(self, subject: Literal["students", "chess", "l2", "math"] = "students") -> None:
        super().__init__()
        self.subject = subject
        self.rules: Subject = resolve_name(PROMPTERS[subject])()

    def layout(self) -> dict[str, Any]:
        return {"kind": self.kind, "subject": self.subject}

    def normalise(self, text: str) -> str:
        return self.rules.normalise(text)


class MessagesDataModule(StudentDataModule):
    """A folder with `pooled/train.jsonl` or `stage1_pooled.jsonl`, and a file for each student in `players/` or
    `stage2/`, `test_st/` and `test_mt/`. These decide the pool, the splits and the guidance. They have no validation
    split, so every 50th pooled record is one.
    """

    def __init__(self, prompt: MessagesPrompter | None = None, **kwargs: Any) -> None:
        super().__init__(prompt=prompt or MessagesPrompter(), **kwargs)
        self.knowledge_students = 0  # the files have no histories
        self.unread: list[LeftOut] = []

    @cached_property
    def files(self) -> list[tuple[Path, Split]]:
        root = self.path or Path()
        files = [(file, split) for folder, split in FOLDERS.items() for file in sorted((root / folder).glob("*.jsonl"))]
        if not (self.path and files):
            raise UserError(f"--data.path must be a folder with .jsonl files in {', '.join(FOLDERS)}, not {self.path}.")
        return files

    @cached_property
    def roster(self) -> Roster:
        draws = {
            student: derive_seed(self.split_seed, self.naming.person(name)) for name, student in self.names.items()
        }
        ranked = sorted(draws, key=draws.__getitem__, reverse=True)
        wanted = named_students(self.students, ranked, self.naming)
        return Roster(Roster.choose(ranked, self.labels, wanted, 0, None, self.split_seed).students, frozenset())

    @cached_property
    def names(self) -> dict[str, str]:
        return {file.stem: self.naming.pseudonym(file.stem) for file, _ in self.files}

    @cached_property
    def labels(self) -> dict[str, str]:
        """By pseudonym."""
        hashes: dict[str, list[tuple[Split, str]]] = {}
        for file, split in self.files:
            hashes.setdefault(self.naming.person(file.stem), []).append((split, file_hash(file)))
        work = {person: (digest([h for h in own if h[0] == "train"]), digest(own)) for person, own in hashes.items()}
        labels = self.naming.labels(work)
        return {student: labels[self.naming.person(name)] for name, student in self.names.items()}

    def read(self) -> Corpus:
        assert self.files and self.path
        records = []
        for file in (self.path / name for name in POOLED if (self.path / name).is_file()):
            for place, record in enumerate(self._records(file, POOL)):
                validates = place % VALIDATION_EVERY == 1
                records.append(replace(record, split="val" if validates else "train", pooled=not validates))
        for file, split in self.files:
            if (student := self.names[file.stem]) in self.roster.students:
                records += [replace(record, split=split) for record in self._records(file, self.labels[student])]
        if self.naming.keyed:  # the files come in the order of their students' names
            records.sort(key=lambda record: record.student)
        pseudonyms = {label: student for student, label in self.labels.items()} | {POOL: POOL}
        return Corpus(Rubric({}), self.rendered(records, pseudonyms), self.unread)

    def latest(self, student: str) -> StoredStudent:
        return StoredStudent("", {}, self.labels[student], profile_is_public=True)

    def _records(self, file: Path, student: str) -> Iterator[Episode]:
        with file.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    if line.strip():
                        record = _record(json.loads(line))
                        yield replace(record, student=student, id=f"{student}-{file.parent.name}-{number}")
                except UserError as error:
                    raise UserError(f"{file}, line {number}: {error}") from error
                except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                    where = f"{file.parent.name}/{file.name}, line {number}"
                    self.unread.append(LeftOut(where, "not a JSON chat of two or four turns, the user's first"))


def _record(fields: dict[str, Any]) -> Episode:
    roles = [message["role"] for message in fields["messages"]]
    if roles not in (["user", "assistant"], ["user", "assistant"] * 2):
        raise ValueError(roles)
    turns: Sequence[str] = [message["content"].strip() for message in fields["messages"]]
    record = Episode(student="", time=0, problem=turns[0], text=turns[1], choices=fields.get("candidates") or ())
    if len(turns) == 2:
        return record
    mode = str(fields.get("instruction_type") or fields.get("style") or "unnamed")
    return record.corrected(turns[3], mode=mode, choices=()).advised(turns[2])
