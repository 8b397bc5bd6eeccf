"""Reads ASAP as the ArTS and SWIM repositories lay it out: one CSV file for each split."""

from pathlib import Path

from swim.core.episode import Split
from swim.core.errors import UserError, name_some
from swim.core.records import Corpus
from swim.core.rubric import Rubric
from swim.domains.essays.asap.files import read_rows
from swim.domains.essays.asap.rubric import TRAITS, RawEssay, build_corpus

SPLIT_FILES: dict[Split, str] = {"train": "total_train.csv", "val": "total_dev.csv", "test": "total_test.csv"}
PUBLISHED_ESSAYS = 12_975


def read_arts(folder: Path, rubric: Rubric) -> Corpus:
    if absent := [name for name in SPLIT_FILES.values() if not (folder / name).is_file()]:
        raise UserError(f"{folder} lacks {name_some(absent)}. Put all three files of the fold there.")
    essays = [
        RawEssay(name, row["essay_id"], row["prompt_id"], split, row["content_text"], {t: [row[t]] for t in TRAITS})
        for split, name in SPLIT_FILES.items()
        for row in read_rows(folder / name, ["essay_id", "prompt_id", "content_text", *TRAITS])
    ]
    notes = []
    if len(essays) != PUBLISHED_ESSAYS:  # Nothing else shows that a file was cut off at the end of a row.
        notes.append(f"These files hold {len(essays):,} essays; a published fold holds {PUBLISHED_ESSAYS:,}.")
    if damaged := sum("\N{REPLACEMENT CHARACTER}" in essay.text for essay in essays):
        notes.append(
            f"In these files {damaged:,} essays have U+FFFD in place of curly quotes and the like, and a generator "
            "will learn to write it. The Kaggle download has the original characters."
        )
    return build_corpus(folder, rubric, essays, notes)
