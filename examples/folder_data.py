"""A DataModule for essays kept as text files, in one folder for each mark: `essays/3/anything.txt`."""

from dataclasses import replace

from swim import Corpus, EssayDataModule, Example, Rubric, Scale, Task, UserError
from swim.domains.essays.splits import DEFAULT_SHARES, draw_splits

RUBRIC = Rubric({"recess": Task("Should recess be longer? Give your opinion.", {"overall": Scale(1, 4)})})


class FolderDataModule(EssayDataModule):
    def read(self) -> Corpus:
        examples = [
            Example(f"{mark}/{file.stem}", "recess", "train", file.read_text("utf-8").strip(), {"overall": mark})
            for mark in RUBRIC.tasks["recess"].traits["overall"].values
            for file in (sorted(self.path.glob(f"{mark}/*.txt")) if self.path else [])
        ]
        if not examples:
            raise UserError("Give as --data.path a folder with the folders 1 to 4, which hold .txt files.")
        students = [""] * len(examples)  # unknown here; essays with the same student would share a split
        splits = draw_splits(examples, students, DEFAULT_SHARES, self.split_seed)
        return Corpus(RUBRIC, [replace(e, split=split) for e, split in zip(examples, splits, strict=True)])
