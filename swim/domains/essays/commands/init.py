"""`swim init`: draft a rubric file and recipes for the user's table."""

import shlex
from pathlib import Path
from pkgutil import resolve_name

from swim.core.errors import UserError, name_some

FILES = ("rubric.yaml", "verifier.yaml", "sft.yaml", "grpo.yaml")
PRACTICE = "students.yaml"


def init(
    table: Path,
    *,
    out: Path,
    text: str | None = None,
    id: str | None = None,
    task: str | None = None,
    student: str | None = None,
    rater: str | None = None,
    split: str | None = None,
    traits: str = "",
    levels: str = "",
    sheet: str | None = None,
) -> None:
    """Draft a rubric file and recipes from a table of scored essays, or a recipe from a practice log.

    Nothing is overwritten. An essay table's columns are guessed unless named. Give `none` to leave the id, task,
    student, rater or split unused.

    Args:
        table: A CSV, TSV, xlsx, JSONL or Parquet file.
        out: The folder for the drafts.
        text: The column with the essays.
        id: The column with each essay's id.
        task: The column that says which assignment an essay answers.
        student: The column that says who wrote it; each student is kept in one split.
        rater: The column that says who scored it, where each rater has a row.
        split: The column with your own train, val and test.
        traits: All of the columns with scores, as A,B.
        levels: Named levels, lowest first, as LOW,HIGH.
        sheet: The sheet of a workbook.
    """
    _refuse_overwriting(out, *FILES)
    if not (text or traits or levels or sheet) and (log := resolve_name("swim.domains.practice.drafts:draft")(table)):
        _refuse_overwriting(out, PRACTICE)
        write_drafts(out, {PRACTICE: log[0]})
        print(
            f"{log[1]}\nWrote {PRACTICE} to {out}. If the table holds essays, name their column with --text.\n\nNext:"
        )
        print(*(f"  swim {verb} --config {shlex.quote(str(out / PRACTICE))}" for verb in ("inspect", "fit")), sep="\n")
        return

    from swim.core.records import describe_left_out
    from swim.domains.essays.splits import DEFAULT_SHARES
    from swim.domains.essays.spreadsheet.column_guess import EXPECTED_HEADERS
    from swim.domains.essays.spreadsheet.corpus import TableCorpusReader
    from swim.domains.essays.spreadsheet.recipe_drafts import draft_recipes, find_hardware
    from swim.domains.essays.spreadsheet.rubric_draft import draft_rubric, show_account
    from swim.domains.essays.spreadsheet.rubric_file import read_rubric_file
    from swim.tables.reading import read_table

    roles = {"text": text, "id": id, "task": task, "student": student, "rater": rater, "split": split}
    chosen = {role: name for role, name in roles.items() if name}
    source = read_table(table, sheet, [*EXPECTED_HEADERS, *chosen.values(), *_listed(traits)])
    draft = draft_rubric(source, chosen, _listed(traits), _listed(levels))
    hardware = find_hardware()
    write_drafts(out, {"rubric.yaml": draft.text, **draft_recipes(table, out, draft.essays, hardware)})

    rubric_path = out / "rubric.yaml"
    sheet = f", sheet {source.sheet}" if source.sheet else ""
    print(f"Columns of {source.path}{sheet}:\n{show_account(draft.account)}")
    print(f"Wrote {', '.join(FILES)} to {out}, for {hardware}.")
    inspect = f"swim inspect --config {shlex.quote(str(out / 'sft.yaml'))}"
    try:
        corpus = TableCorpusReader(source, read_rubric_file(rubric_path)).read(DEFAULT_SHARES, seed=0)
    except UserError as error:
        raise UserError(f"{error}\nThen check the drafts with: {inspect}") from error
    print(f"Essays: {len(corpus.examples):,}. {describe_left_out(corpus.left_out)}\n\nNext:")
    if draft.doubts:
        print(f"  swim cannot tell whether these are scores: {name_some(draft.doubts, 20)}. --traits settles it.")
    print(f"  Check the traits and their ranges in {rubric_path}.")
    if untold := [name for name, drafted in draft.tasks.items() if not drafted.text]:
        print(f'  Type the assignment there, in `text: ""` under `tasks` (task {name_some(untold)}).')
    print(f"  {inspect}\n  swim fit --config {shlex.quote(str(out / 'grpo.yaml'))}")


def _refuse_overwriting(out: Path, *names: str) -> None:
    if existing := [out / name for name in names if (out / name).exists() or (out / name).is_symlink()]:
        raise UserError(f"swim init overwrites nothing, and found {name_some(existing)}. Name another --out folder.")


def _listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def write_drafts(out: Path, texts: dict[str, str]) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            with (out / name).open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise UserError(f"Cannot write to {out} ({error.strerror}). Name another --out folder.") from error
