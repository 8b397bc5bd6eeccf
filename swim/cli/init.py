"""`swim init`: draft a rubric file and recipes for the user's table."""

import argparse
import shlex
from pathlib import Path

from swim.core.errors import UserError, name_some

FILES = ("rubric.yaml", "verifier.yaml", "sft.yaml", "grpo.yaml")
COLUMN_FLAGS = {
    "text": "The column with the essays.",
    "id": "The column with each essay's id.",
    "task": "The column that says which assignment an essay answers.",
    "student": "The column that says who wrote it; each student is kept in one split.",
    "rater": "The column that says who scored it, where each rater has a row.",
    "split": "The column with your own train, val and test.",
}


def parse(argv: list[str]) -> argparse.Namespace:
    def comma_list(value: str) -> list[str]:
        return [item.strip() for item in value.split(",") if item.strip()]

    parser = argparse.ArgumentParser(
        prog="swim init",
        description=f"Draft {', '.join(FILES)} from a table of scored essays. Nothing is overwritten.",
        epilog="Columns are guessed unless named. Give `none` to leave the id, task, student, rater or split unused.",
        allow_abbrev=False,
    )
    parser.add_argument("table", type=Path, metavar="TABLE", help="A CSV, TSV, xlsx, JSONL or Parquet file.")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The folder for the drafts.")
    for role, meaning in COLUMN_FLAGS.items():
        parser.add_argument(f"--{role}", metavar="COLUMN", help=meaning)
    parser.add_argument("--traits", type=comma_list, default=[], metavar="A,B", help="All of the columns with scores.")
    parser.add_argument("--levels", type=comma_list, default=[], metavar="LOW,HIGH", help="Named levels, lowest first.")
    parser.add_argument("--sheet", metavar="NAME", help="The sheet of a workbook.")
    return parser.parse_args(argv)


def main(argv: list[str]) -> None:
    options = parse(argv)
    out: Path = options.out
    if existing := [out / name for name in FILES if (out / name).exists() or (out / name).is_symlink()]:
        raise UserError(f"swim init overwrites nothing, and found {name_some(existing)}. Name another --out folder.")

    from swim.core.records import describe_left_out
    from swim.domains.essays.splits import DEFAULT_SHARES
    from swim.domains.essays.spreadsheet.column_guess import EXPECTED_HEADERS
    from swim.domains.essays.spreadsheet.corpus import TableCorpusReader
    from swim.domains.essays.spreadsheet.recipe_drafts import draft_recipes, find_hardware
    from swim.domains.essays.spreadsheet.rubric_draft import draft_rubric, show_account
    from swim.domains.essays.spreadsheet.rubric_file import read_rubric_file
    from swim.tables.reading import read_table

    chosen = {role: name for role in COLUMN_FLAGS if (name := getattr(options, role))}
    table = read_table(options.table, options.sheet, [*EXPECTED_HEADERS, *chosen.values(), *options.traits])
    draft = draft_rubric(table, chosen, options.traits, options.levels)
    hardware = find_hardware()
    write_drafts(out, {"rubric.yaml": draft.text, **draft_recipes(options.table, out, draft.essays, hardware)})

    rubric_path = out / "rubric.yaml"
    sheet = f", sheet {table.sheet}" if table.sheet else ""
    print(f"Columns of {table.path}{sheet}:\n{show_account(draft.account)}")
    print(f"Wrote {', '.join(FILES)} to {out}, for {hardware}.")
    inspect = f"swim inspect --config {shlex.quote(str(out / 'sft.yaml'))}"
    try:
        corpus = TableCorpusReader(table, read_rubric_file(rubric_path)).read(DEFAULT_SHARES, seed=0)
    except UserError as error:
        raise UserError(f"{error}\nThen check the drafts with: {inspect}") from error
    print(f"Essays: {len(corpus.examples):,}. {describe_left_out(corpus.left_out)}\n\nNext:")
    if draft.doubts:
        print(f"  swim cannot tell whether these are scores: {name_some(draft.doubts, 20)}. --traits settles it.")
    print(f"  Check the traits and their ranges in {rubric_path}.")
    if untold := [name for name, task in draft.tasks.items() if not task.text]:
        print(f'  Type the assignment there, in `text: ""` under `tasks` (task {name_some(untold)}).')
    print(f"  {inspect}\n  swim fit --config {shlex.quote(str(out / 'grpo.yaml'))}")


def write_drafts(out: Path, texts: dict[str, str]) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            with (out / name).open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise UserError(f"Cannot write to {out} ({error.strerror}). Name another --out folder.") from error
