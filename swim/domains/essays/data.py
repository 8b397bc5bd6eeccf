"""The base of the essay DataModules."""

from functools import cached_property
from pathlib import Path
from typing import Any

from swim.core.data import SwimDataModule
from swim.core.runs import QUOTES, write_json
from swim.domains.essays.copies import CopyCheck, Quotations
from swim.domains.essays.prompts import DECODING_FILE, EssayPrompter
from swim.domains.essays.public_ids import public_ids
from swim.domains.essays.word_guide import save_guides


class EssayDataModule(SwimDataModule):
    """Scored essays. Subclass it and write `read` to bring data from anywhere.

    Args:
        prompt: How the task and the profile are put to the model.
    """

    prompter: EssayPrompter
    family = "essays"

    def __init__(self, prompt: EssayPrompter | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.prompter = prompt or EssayPrompter()

    @cached_property
    def quotations(self) -> Quotations:
        return Quotations(self.corpus.examples, self.rubric)

    @cached_property
    def public_ids(self) -> dict[str, str]:
        return public_ids(self.corpus.examples)

    def public_row(self, row: dict[str, Any]) -> dict[str, Any]:
        """What a model wrote may quote a student."""
        row = row | {"id": self.public_ids[row["id"]]}
        texts = (part.get("text") for part in (row, row.get("start", {})))
        if any(text and self.quotations.found_in(text) for text in texts):
            return row | {part: None for part in ("text", "start") if part in row} | {QUOTES: True}
        return row

    def save(self, model_dir: Path) -> None:
        if not self.prompter.profiles.tasks:  # only a generator fits the prompter, and only it needs these
            return
        self.prompter.profiles.save(model_dir)
        CopyCheck.of(self.examples("train"), self.rubric).save(model_dir)
        write_json(model_dir / DECODING_FILE, self.prompter.decoding())
        if self.prompter.is_guided:
            save_guides(self.prompter.guides, model_dir)
