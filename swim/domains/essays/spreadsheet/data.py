"""Essays from the user's own spreadsheet."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from swim.core.errors import UserError
from swim.core.paths import Location
from swim.core.records import Corpus
from swim.core.runs import write_json
from swim.domains.essays.data import EssayDataModule
from swim.domains.essays.splits import DEFAULT_SHARES
from swim.domains.essays.spreadsheet.corpus import COLUMNS_FILE, TableCorpusReader
from swim.domains.essays.spreadsheet.rubric_file import RUBRIC_FILE, read_rubric_file
from swim.eval.agreement import rater_agreement
from swim.tables.reading import read_table, require_table_file

PRACTICE_TABLE = Path(__file__).parents[1] / "practice" / "essays.csv"
PRACTICE_SHARES = (60, 20, 20)


class TableDataModule(EssayDataModule):
    """Scored essays, one a row, in a CSV, TSV, xlsx, JSONL or Parquet file.

    Args:
        rubric: The rubric file, which `swim init` drafts. By default, rubric.yaml beside the table.
        split_shares: The shares of train, validation and test, unless the table has a split column. By default
            [70, 15, 15], and [60, 20, 20] for the practice corpus.
        hide_ids: Replace an id that may hold a name by its row's number. If not, it reaches the run's `private/`.
    """

    incidental = ("hide_ids",)  # the ids show in the fingerprint

    def __init__(
        self,
        rubric: Location | None = None,
        split_shares: list[float] | None = None,
        hide_ids: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if split_shares is not None and (len(split_shares) != 3 or min(split_shares) <= 0):
            raise UserError(f"--data.split_shares takes three positive numbers, as in [70,15,15], not {split_shares}.")
        self.hide_ids = hide_ids
        self.rubric_path = Path(rubric) if rubric else None
        self.split_shares = tuple(split_shares or ())
        self.column_names: dict[str, str | None] = {}

    def read(self) -> Corpus:
        if self.path is None:
            raise UserError("Name your table with --data.path.")
        require_table_file(self.path)
        spec = read_rubric_file(self.rubric_path or self.path.parent / RUBRIC_FILE)
        reader = TableCorpusReader(read_table(self.path, spec.sheet, spec.header_names), spec, self.hide_ids)
        self.column_names = {role: reader.column_name(role) for role in ("text", "task", "id")}
        corpus = reader.read(self.split_shares or DEFAULT_SHARES, self.split_seed)
        return replace(corpus, notes=corpus.notes + _rater_notes(corpus))

    def save(self, model_dir: Path) -> None:
        super().save(model_dir)
        if self.corpus:  # reading it finds the columns
            write_json(model_dir / COLUMNS_FILE, self.column_names)


class PracticeDataModule(TableDataModule):
    """The bundled practice corpus, which a model wrote and scored; or the table at `path`, if one is given."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.path is None:
            self.path = PRACTICE_TABLE
            self.split_shares = self.split_shares or PRACTICE_SHARES


def _rater_notes(corpus: Corpus) -> list[str]:
    if not (rated := len(corpus.rater_scores)):
        return []
    kappas = rater_agreement(corpus, corpus.examples)
    if "qwk" not in kappas:
        return [f"The two raters gave one and the same score to all {rated} essays, so their QWK is undefined."]
    by_trait = (
        f"{trait} {kappas[key]:.2f}" for trait in corpus.rubric.traits if (key := f"qwk_trait/{trait}") in kappas
    )
    return [f"The two raters agree at QWK {kappas['qwk']:.2f} on {rated} essays ({', '.join(by_trait)})."]
