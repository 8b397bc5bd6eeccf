"""`swim report`: compare runs on one self-contained HTML page."""

from importlib import import_module
from pathlib import Path
from typing import Literal

from swim.core.errors import UserError
from swim.core.families import FAMILIES
from swim.eval.report.request import Request

MAX_SWEEP = 2000
REPORTS = {"trial": "swim.tutoring.report"} | {name: family.report for name, family in FAMILIES.items()}


def report(
    runs: list[str],
    *,
    out: Path = Path("report.html"),
    overwrite: bool = False,
    scorer: list[str] | None = None,
    real_text: bool = False,
    rating_sheet: Path | None = None,
    data: list[Path] | None = None,
    language: str = Request.language,
    languagetool: str | None = None,
    spacy_model: str | None = None,
    sweep: int = 0,
    device: Literal["cpu", "cuda"] | None = None,
    data_class: type | None = None,
    scorer_class: type | None = None,
    prompter_class: type | None = None,
) -> None:
    """Compare runs on one HTML page, with the figures as JSON beside it.

    Runs that differ only in fold or seed, or are given the same NAME, are averaged.

    Args:
        runs: Each a finished run, a trial or a file of `id` and `text` rows, as RUN or NAME=RUN.
        out: The page.
        overwrite: Replace files that are not an earlier report.
        scorer: A further verifier to judge all essays, as RUN or NAME=RUN. Repeatable.
        real_text: Show real students' work beside the simulated.
        rating_sheet: Also write essays, or tutors' messages, to this .xlsx file, to be rated blind.
        data: Where the runs' essays are now, if they have moved. Repeatable.
        language: For the error checker.
        languagetool: Send all essays to the LanguageTool server at this URL, and not to the offline checker.
        spacy_model: The parser. For English, en_core_web_sm if it is installed.
        sweep: Move each trait alone in so many profiles. This writes essays.
        device: By default, a GPU if there is one.
        data_class: The data's MODULE.CLASS, if it is your own.
        scorer_class: The scorer's MODULE.CLASS, if it is your own.
        prompter_class: The prompter's MODULE.CLASS, if it is your own.
    """
    options = {name: value for name, value in locals().items() if name in Request.__match_args__ and value is not None}
    if not 0 <= sweep <= MAX_SWEEP:
        raise UserError(f"--sweep must be from 0 to {MAX_SWEEP:,}, not {sweep}.")

    from swim.eval.report.blocks import Note
    from swim.eval.report.curves import training_section
    from swim.eval.report.metrics import metrics_section
    from swim.eval.report.page import check_destination, figures_file, write_page
    from swim.runs.comparing import name_scorer, read_runs
    from swim.tables.output_file import check_output

    request = Request(list(map(name_scorer, scorer or ())), **options)
    check_destination(out, overwrite)
    for table in request.rating_files:
        check_output(table, overwrite)
    stored = read_runs(runs)
    if rating_sheet and len({run.family == "tutor" for run in stored}) > 1:
        raise UserError("A rating sheet holds either essays or tutors' messages. Report on the tutors alone.")
    sections = []
    for name, module in REPORTS.items():
        if own := [run for run in stored if run.family == name]:
            sections += import_module(module).sections(own, request)
    for note in dict.fromkeys(b.text for section in sections for b in section.blocks if isinstance(b, Note)):
        print(f"Note: {note}")
    others = [run for run in stored if run.family not in REPORTS]
    write_page(out, [*sections, metrics_section(others), training_section(stored)])
    print(f"Wrote {out}, and its figures to {figures_file(out)}.")
