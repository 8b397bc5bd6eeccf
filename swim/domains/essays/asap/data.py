"""ASAP and ASAP++: the paper's corpus, from the files that the user downloaded."""

from pathlib import Path
from typing import Any

from swim.core.errors import UserError
from swim.core.paths import Location
from swim.core.records import Corpus
from swim.core.runs import read_mapping
from swim.domains.essays.asap.arts_layout import SPLIT_FILES, read_arts
from swim.domains.essays.asap.descriptions import find_descriptions, read_rubric
from swim.domains.essays.asap.files import KAGGLE_PAGE, open_zip
from swim.domains.essays.asap.kaggle import TABLE, read_kaggle
from swim.domains.essays.baselines import BaselinePrompter
from swim.domains.essays.data import EssayDataModule

ARCHIVE = "asap-aes.zip"
FOLDS = range(5)
DESCRIPTORS = Path(__file__).with_name("descriptors.yaml")
"""They are kept apart from the `Rubric`, so that their wording is no part of the data's fingerprint."""
HOW_TO_GET = f"Download it from {KAGGLE_PAGE} (free account) and give its folder as --data.path."


class AsapDataModule(EssayDataModule):
    """The eight ASAP tasks, scored on nine traits. `path` is the Kaggle download or a folder of total_*.csv files.

    Args:
        fold: Which of the five standard splits to use, 0 to 4.
        descriptions: Essay_Set_Descriptions.zip or its extracted folder, if it is not in or above `path`.
    """

    def __init__(self, fold: int = 0, descriptions: Location | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if fold not in FOLDS:
            raise UserError(f"--data.fold must be 0, 1, 2, 3 or 4, not {fold}.")
        self.fold = fold
        self.descriptions = Path(descriptions) if descriptions else None
        if isinstance(self.prompter, BaselinePrompter):
            self.prompter.stock_descriptors = read_mapping(DESCRIPTORS)

    def read(self) -> Corpus:
        file = self._essay_file()
        archive = open_zip(file) if file.suffix.lower() == ".zip" else None
        if archive and not (archive / TABLE).is_file():
            raise UserError(f"{file} does not hold {TABLE}. Give {ARCHIVE} or its folder as --data.path.")
        rubric = read_rubric(self.descriptions or find_descriptions(file.parent, archive))
        if file.name in SPLIT_FILES.values():
            return read_arts(file.parent, rubric)
        return read_kaggle(archive / TABLE if archive else file, file.parent, self.fold, rubric)

    def _essay_file(self) -> Path:
        """The Kaggle table, the archive that holds it, or one of a fold's total_*.csv files."""
        if self.path is None:
            raise UserError(f"The ASAP data may not be shipped with swim. {HOW_TO_GET}")
        if not self.path.exists():
            raise UserError(f"--data.path {self.path} does not exist. It should be the ASAP data. {HOW_TO_GET}")
        file = self._find_essay_file(self.path) if self.path.is_dir() else self.path
        if file.name in SPLIT_FILES.values():
            if self.fold and file.parent.resolve().name != f"fold_{self.fold}":
                raise UserError(
                    f"--data.fold is {self.fold}, but {file.parent} holds one split only. "
                    f"Give the folder that holds fold_{self.fold}/ as --data.path, or leave --data.fold out."
                )
        elif file.name.startswith(("valid_", "test_")):
            raise UserError(f"{file} has no scores. Give {TABLE}, from the same download, as --data.path.")
        elif file.suffix.lower() not in (".tsv", ".zip"):
            raise UserError(
                f"ASAP is not read from {file}. Give as --data.path a folder that holds {TABLE}, "
                f"or one that holds {', '.join(SPLIT_FILES.values())}."
            )
        return file

    def _find_essay_file(self, folder: Path) -> Path:
        in_fold = [f"fold_{self.fold}/{name}" for name in SPLIT_FILES.values()]
        for name in (TABLE, *in_fold, *SPLIT_FILES.values(), ARCHIVE):
            if (folder / name).is_file():
                return folder / name
        raise UserError(f"{folder} holds no ASAP data: no {TABLE}, {ARCHIVE} or {in_fold[0]}. {HOW_TO_GET}")
