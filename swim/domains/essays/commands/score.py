"""`swim score`: add a verifier's scores to a table of essays."""

from pathlib import Path
from typing import Literal

from swim.core.errors import UserError, name_some


def score(
    run: Path,
    table: Path,
    *,
    out: Path,
    overwrite: bool = False,
    text: str | None = None,
    task: str | None = None,
    task_column: str | None = None,
    task_text: str | None = None,
    sheet: str | None = None,
    device: Literal["cpu", "cuda"] | None = None,
    scorer_class: type | None = None,
) -> None:
    """Write a copy of TABLE with a column of predicted scores for each trait.

    Args:
        run: A verifier run, or an SFT or GRPO run, which carries its verifier.
        table: A CSV, TSV, xlsx, JSONL or Parquet file.
        out: An .xlsx, .csv, .tsv, .jsonl or .parquet file.
        overwrite: Replace that file if it exists.
        text: The column with the essays. By default as in training, or else guessed.
        task: The task that all of the essays answer.
        task_column: The column with each one's task; found like --text.
        task_text: A new assignment that they all answer, scored on the traits of --task.
        sheet: The sheet of a workbook.
        device: By default, a GPU if there is one.
        scorer_class: The verifier's MODULE.CLASS, if it is your own.
    """
    options = dict(locals())
    if task and task_column:
        raise UserError("Give either --task or --task-column.")

    from swim.domains.essays.spreadsheet.scoring import score_table

    scored = score_table(**options)
    blank = [row.number for row, scores in zip(scored.table.rows, scored.scores, strict=True) if not scores]
    print(f"Scored {len(scored.scores) - len(blank):,} essays from the column {scored.text_column!r}.")
    if scored.on_new_tasks:
        print(f"{scored.on_new_tasks:,} answer an assignment that the verifier has not seen: trust those scores less.")
    if blank:
        print(f"Rows without an essay have no scores: {name_some(blank)}.")
    print(f"Wrote {out}, with the new columns {', '.join(scored.new_columns)}.")
