"""FoundationalASSIST: Interactions.csv, Problems.csv and Skills.csv."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from swim.core.errors import UserError
from swim.core.records import LeftOut
from swim.core.spelling import loose_name
from swim.domains.math.answers import THOUSANDS, normalise, undo_date
from swim.domains.math.markup import plain_text
from swim.domains.math.problems import Log, Problem, Response
from swim.tables.cells import is_spreadsheet_error

TYPED = {
    "numeric",
    "algebraic expression",
    "exact match",
    "exact fraction",
    "numeric expression",
    "ordering",
    "drop down",
}
ONE_KEY = {"exact match", "ordering", "drop down"}
"""In these, a comma is part of the key. In the others it separates accepted answers."""

EXACT = {*ONE_KEY, "exact fraction"}
"""These take no other form of the key."""

SPELLINGS = {"userxid": "userid", "answertype": "answertypes"}


def read_assist(interactions: Path, problems: Path, skills: Path | None) -> Log:
    known, left_out = _problems(problems, skills)
    rows = _read(interactions, ["id", "user_id", "problem_id", "answer_text", "end_time"])
    times = pd.to_datetime(rows["end_time"], format="ISO8601", utc=True, errors="coerce")
    other = times.isna() & (rows["end_time"] != "")
    times[other] = pd.to_datetime(rows["end_time"][other], format="mixed", utc=True, errors="coerce")
    rows["time"] = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    rows["answer"] = rows["answer_text"].map(cache(_answer))
    faults = {
        "repeats an earlier id": rows["id"].duplicated() & (rows["id"] != ""),
        "no student": rows["user_id"] == "",
        "its problem is missing or was left out": ~rows["problem_id"].isin(known),
        "no answer": rows["answer"] == "",
        "no time": rows["time"].isna(),
    }
    usable = pd.Series(True, index=rows.index)
    for reason, found in faults.items():
        left_out += [LeftOut(f"{interactions.name}, row {i + 2}", reason) for i in rows.index[found & usable]]
        usable &= ~found
    columns = (rows[name][usable].tolist() for name in ("user_id", "time", "problem_id", "answer"))
    return Log(known, list(map(Response, *columns)), left_out)


def _answer(typed: str) -> str:
    if is_spreadsheet_error(typed):
        return ""
    return normalise(undo_date(plain_text(typed) if re.search("</|<img", typed) else typed))


def _problems(file: Path, skills_file: Path | None) -> tuple[dict[str, Problem], list[LeftOut]]:
    skills = {}
    if skills_file:
        first = _read(skills_file, ["problem_id", "node_name"]).drop_duplicates("problem_id")
        skills = dict(zip(first["problem_id"], first["node_name"], strict=True))
    rows = _read(file, ["problem_id", "Problem Body", "Answer Types", "Fill-in Answers"])
    problems, left_out = {}, []
    for index, name, body, types, key in rows.drop_duplicates("problem_id", keep="last").itertuples():
        kinds, text = {kind.strip().lower() for kind in types.split(",")}, plain_text(body)
        parts = [key] if kinds & ONE_KEY or THOUSANDS.fullmatch(key) else re.split(r",(?![^()]*\))", key)
        keys = tuple(filter(None, map(_answer, parts)))
        if kinds <= TYPED and keys and text:
            repaired = any(undo_date(part) != part for part in parts)
            problems[name] = Problem(text, keys, skills.get(name, ""), repaired, exact=bool(kinds & EXACT))
        else:
            reason = "no key or no text" if kinds <= TYPED else "not a problem with a typed answer"
            left_out.append(LeftOut(f"{file.name}, row {index + 2}", reason))
    return problems, left_out


def _read(file: Path, columns: Sequence[str]) -> pd.DataFrame:
    """With pandas, since Interactions.csv is far longer than a user's table may be."""
    wanted = {loose_name(column): column for column in columns}

    def ours(name: str) -> str | None:
        return wanted.get(SPELLINGS.get(loose_name(name), loose_name(name)))

    try:
        rows = pd.read_csv(file, dtype=str, na_filter=False, usecols=lambda name: bool(ours(name))).rename(columns=ours)
    except ValueError as error:
        raise UserError(f"{file} cannot be read ({error}). It should be the UTF-8 CSV file as published.") from error
    if missing := [column for column in columns if column not in rows]:
        raise UserError(f"{file} has no column {missing[0]!r}. It should be the comma-separated file as published.")
    rows = rows.loc[:, ~rows.columns.duplicated()][list(columns)].fillna("")
    return rows.assign(problem_id=rows["problem_id"].str.strip().str.removesuffix(".0"))
