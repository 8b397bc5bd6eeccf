"""Essays from the user's own spreadsheet."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from swim.core.paths import Location
from swim.core.records import Corpus, Example
from swim.core.rubric import Rubric, Scale, Task
from swim.domains.essays.data import EssayDataModule
from swim.domains.essays.splits import draw_splits

PRACTICE_TABLE = Path(__file__).parent / "practice" / "essays.csv"


class TableDataModule(EssayDataModule):
    """Scored essays in a table, one a row.

    Args:
        rubric: The rubric file. By default, rubric.yaml beside the table.
        split_shares: The shares of train, validation and test.
    """

    def __init__(
        self, rubric: Location | None = None, split_shares: tuple[float, float, float] = (70, 15, 15), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.rubric_path = Path(rubric) if rubric else None
        self.split_shares = split_shares

    def read(self) -> Corpus:
        assert self.path
        spec = yaml.safe_load((self.rubric_path or self.path.with_name("rubric.yaml")).read_bytes())
        traits = {
            name: Scale(s["min"], s["max"], descriptors=tuple(s["descriptors"].values()))
            for name, s in spec["traits"].items()
        }
        rubric = Rubric({name: Task(t["text"], traits, t.get("passage", "")) for name, t in spec["tasks"].items()})
        with self.path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        examples = [Example(r["id"], r["task"], "train", r["text"], {t: int(r[t]) for t in traits}) for r in rows]
        splits = draw_splits(examples, [""] * len(examples), self.split_shares, self.split_seed)
        return Corpus(rubric, [replace(e, split=split) for e, split in zip(examples, splits, strict=True)])


class PracticeDataModule(TableDataModule):
    """The bundled practice corpus, which a model wrote and scored; or the table at `path`, if one is given."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.path is None:
            self.path = PRACTICE_TABLE
            self.split_shares = (60, 20, 20)
