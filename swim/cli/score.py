"""`swim score`: add a verifier's scores to a table of essays."""

import argparse
from pathlib import Path

from swim.cli.options import add_shared_options
from swim.core.errors import name_some


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="swim score",
        description="Write a copy of TABLE with a column of predicted scores for each trait.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="A verifier run, or an SFT or GRPO run, which carries its verifier.")
    add("table", type=Path, metavar="TABLE", help="A CSV, TSV, xlsx, JSONL or Parquet file.")
    add("--text", metavar="COLUMN", help="The column with the essays. By default as in training, or else guessed.")
    tasks = parser.add_mutually_exclusive_group()
    tasks.add_argument("--task", metavar="NAME", help="The task that all of the essays answer.")
    tasks.add_argument("--task-column", metavar="COLUMN", help="The column with each one's task; found like --text.")
    add("--task-text", metavar="TEXT", help="A new assignment that they all answer, scored on the traits of --task.")
    add("--sheet", metavar="NAME", help="The sheet of a workbook.")
    add_shared_options(parser)
    return parser.parse_args(argv)


def main(argv: list[str]) -> None:
    options = parse(argv)

    from swim.domains.essays.spreadsheet.scoring import score_table

    scored = score_table(**vars(options))
    blank = [row.number for row, scores in zip(scored.table.rows, scored.scores, strict=True) if not scores]
    print(f"Scored {len(scored.scores) - len(blank):,} essays from the column {scored.text_column!r}.")
    if scored.on_new_tasks:
        print(f"{scored.on_new_tasks:,} answer an assignment that the verifier has not seen: trust those scores less.")
    if blank:
        print(f"Rows without an essay have no scores: {name_some(blank)}.")
    print(f"Wrote {options.out}, with the new columns {', '.join(scored.new_columns)}.")
