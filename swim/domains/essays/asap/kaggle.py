"""Joins Kaggle's essay table with the ASAP++ trait scores and a fold's id lists."""

import csv
from importlib.resources.abc import Traversable
from pathlib import Path

import ftfy

from swim.core.episode import Split
from swim.core.errors import UserError, name_some
from swim.core.records import Corpus
from swim.core.rubric import Rubric
from swim.domains.essays.asap.downloads import find_or_download
from swim.domains.essays.asap.files import FETCH_AGAIN, Row, read_rows, read_text
from swim.domains.essays.asap.rubric import SCALES, RawEssay, build_corpus

TABLE = "training_set_rel3.tsv"
ID_LISTS: dict[Split, str] = {"train": "train_ids.txt", "val": "dev_ids.txt", "test": "test_ids.txt"}
# ASAP++ scores the traits of tasks 1 to 6. Those of 7 and 8 are numbered columns of the Kaggle table.
SCORE_FILES = {task: f"Prompt-{task}.csv" for task in "123456"}
TRAIT_NUMBERS = {
    "7": {"content": 1, "organization": 2, "conventions": 4},
    "8": {"content": 1, "organization": 2, "word_choice": 4, "sentence_fluency": 5, "conventions": 6},
}
RATING_COLUMNS = [f"rater{rater}_trait{number}" for rater in (1, 2, 3) for number in range(1, 7)]
NOT_IN_ASAP_PLUS_PLUS = "4365"

Ratings = dict[str, list[str]]


def read_kaggle(table: Traversable, folder: Path, fold: int, rubric: Rubric) -> Corpus:
    # Essay 10534 never closes its quotation mark, so a reader that honours quotes swallows the next two essays.
    # The codec is ftfy's: Python's own refuses byte 0x9D, which the essays stored as UTF-8 contain.
    columns = ["essay_id", "essay_set", "essay", "domain1_score", *RATING_COLUMNS]
    rows = read_rows(table, columns, "sloppy-windows-1252", delimiter="\t", quoting=csv.QUOTE_NONE)
    id_lists = {split: f"fold_{fold}/{name}" for split, name in ID_LISTS.items()}
    files = find_or_download(folder, [*SCORE_FILES.values(), *id_lists.values()])

    splits = _read_splits({split: files[name] for split, name in id_lists.items()})
    ids = {row["essay_id"] for row in rows}
    if absent := [id_ for id_ in splits if id_ not in ids]:
        raise UserError(f"{table} is incomplete: it lacks essay {name_some(absent)} of fold {fold}. {FETCH_AGAIN}")

    traits = {row["essay_id"]: _kaggle_traits(row) for row in rows if row["essay_set"] in TRAIT_NUMBERS}
    overall_only = []
    for task, name in SCORE_FILES.items():
        wanted = [row["essay_id"] for row in rows if row["essay_set"] == task and row["essay_id"] in splits]
        traits |= _asap_plus_plus_traits(files[name], task, wanted)
        overall_only += [id_ for id_ in wanted if id_ not in traits]

    essays = [
        RawEssay(
            file=table.name,
            id=row["essay_id"],
            task=row["essay_set"],
            split=splits.get(row["essay_id"]),
            text=ftfy.fix_encoding(row["essay"]),
            ratings={"overall": [row["domain1_score"]], **traits.get(row["essay_id"], {})},
        )
        for row in rows
    ]
    note = f"Essays {name_some(overall_only)} keep only their overall score: ASAP++ omits them or scores them twice."
    return build_corpus(table, rubric, essays, [note] if overall_only else [])


def _read_splits(id_lists: dict[Split, Path]) -> dict[str, Split]:
    splits: dict[str, Split] = {}
    for split, file in id_lists.items():
        ids = read_text(file).split()
        if not ids or not all(map(str.isdecimal, ids)):
            raise UserError(f"{file} is not a list of essay ids. {FETCH_AGAIN}")
        if shared := [id_ for id_ in ids if id_ in splits]:
            other = id_lists[splits[shared[0]]]
            raise UserError(f"{file} and {other} both list essay {name_some(shared)}. Give each essay one split.")
        splits |= dict.fromkeys(ids, split)
    return splits


def _kaggle_traits(row: Row) -> Ratings:
    """A trait is the sum of two ratings. A third rater, called in when the two disagree, replaces both."""
    raters = (3, 3) if row["rater3_trait1"] else (1, 2)
    numbers = TRAIT_NUMBERS[row["essay_set"]]
    return {trait: [row[f"rater{rater}_trait{number}"] for rater in raters] for trait, number in numbers.items()}


def _asap_plus_plus_traits(file: Path, task: str, wanted: list[str]) -> dict[str, Ratings]:
    """The traits of the wanted essays, except those that the file scores in two different ways."""
    traits = [trait for trait in SCALES[task] if trait != "overall"]
    found: dict[str, Ratings] = {}
    disputed = set()
    for row in read_rows(file, ["essay_id", *traits]):
        ratings = {trait: [row[trait]] for trait in traits}
        if found.setdefault(row["essay_id"], ratings) != ratings:
            disputed.add(row["essay_id"])
    if absent := [id_ for id_ in wanted if id_ not in found and id_ != NOT_IN_ASAP_PLUS_PLUS]:
        raise UserError(f"{file} is incomplete: it lacks essay {name_some(absent)}. {FETCH_AGAIN}")
    return {id_: found[id_] for id_ in wanted if id_ in found and id_ not in disputed}
