"""A folder with a plain PEFT adapter for each student."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from swim.core.records import STUDENTS
from swim.core.runs import private_twin, write_text
from swim.lm.model import LanguageModel

STAMP = "training.txt"


@dataclass(frozen=True)
class Shelf:
    """Each adapter has a stamp, the digest of what it was trained on and how. It appears whole or not at all."""

    model_dir: Path

    def folder(self, student: str) -> Path:
        return self.model_dir / STUDENTS / student

    def stamps(self) -> dict[str, str]:
        return {file.parent.name: file.read_text() for file in sorted(self.folder("").glob(f"[!.]*/{STAMP}"))}

    def put(self, student: str, lm: LanguageModel, stamp: str) -> None:
        draft = self._draft(student)
        lm.save_adapter(draft)
        write_text(draft / STAMP, stamp)
        self._publish(student, draft)

    def copy(self, student: str, source: "Shelf") -> None:
        if (private := Shelf(private_twin(source.model_dir)).folder(student)).is_dir():
            shutil.copytree(private, Shelf(private_twin(self.model_dir)).folder(student), dirs_exist_ok=True)
        self._publish(student, shutil.copytree(source.folder(student), self._draft(student), symlinks=True))

    def _draft(self, student: str) -> Path:
        draft = self.folder(f".{student}.part")
        shutil.rmtree(draft, ignore_errors=True)
        return draft

    def _publish(self, student: str, draft: Path) -> None:
        shutil.rmtree(self.folder(student), ignore_errors=True)
        draft.replace(self.folder(student))
