"""`swim report`: compare runs on one self-contained HTML page."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

from swim.cli.options import own_class
from swim.core.errors import UserError
from swim.eval.report.request import Request

FAMILIES = ("swim.domains.tutor_runs", "swim.students.report", "swim.domains.essays.report.family")
"""Modules with `claims(run)` and `sections(runs, request)`. A run goes to the first that claims it."""

MAX_SWEEP = 2000


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="swim report",
        description="Compare runs on one HTML page, with the figures as JSON beside it. "
        "Runs that differ only in fold or seed, or are given the same NAME, are averaged.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("runs", nargs="+", metavar="[NAME=]RUN", help="A finished run, or a file of `id` and `text` rows.")
    add("--out", type=Path, default=Path("report.html"), metavar="FILE.html", help="Default: report.html.")
    add("--overwrite", action="store_true", help="Replace files that are not an earlier report.")
    add("--real-text", action="store_true", help="Show real students' work beside the simulated.")
    add("--rating-sheet", type=Path, metavar="FILE.xlsx", help="Also write essays, or tutors' messages, to rate blind.")
    add("--device", choices=["cpu", "cuda"], help="By default, a GPU if there is one.")
    add = parser.add_argument_group("essays").add_argument
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--scorer", dest="scorers", metavar="[NAME=]RUN", help="A further verifier to judge all. Repeatable.", **many)
    add("--data", type=Path, metavar="PATH", help="Where the runs' data is now, if it has moved. Repeatable.", **many)
    add("--language", default=Request.language, metavar="CODE", help="For the error checker (default: en-US).")
    add("--languagetool", metavar="URL", help="Send all essays to this LanguageTool server, not the offline checker.")
    add("--spacy-model", metavar="NAME", help="The parser. For English, en_core_web_sm if it is installed.")
    add("--sweep", type=int, default=0, metavar="N", help="Move each trait alone in N profiles. This writes essays.")
    for part in ("data", "scorer", "prompter"):
        add(f"--{part}-class", type=own_class, metavar="MODULE.CLASS", help=f"The {part}'s class, if it is your own.")
    return parser.parse_intermixed_args(argv)


def main(argv: list[str]) -> None:
    options = vars(parse(argv))
    arguments, scorers, out, overwrite = (options.pop(name) for name in ("runs", "scorers", "out", "overwrite"))
    if not 0 <= options["sweep"] <= MAX_SWEEP:
        raise UserError(f"--sweep must be from 0 to {MAX_SWEEP:,}, not {options['sweep']}.")

    from swim.eval.report.page import check_destination, figures_file, write_page
    from swim.runs.comparing import name_scorer, read_runs
    from swim.tables.output_file import check_output

    request = Request([name_scorer(scorer) for scorer in scorers], **options)
    check_destination(out, overwrite)
    for table in request.rating_files:
        check_output(table, overwrite)
    runs = unclaimed = read_runs(arguments)

    from swim.domains.tutor_runs import is_tutor
    from swim.eval.report.blocks import Note
    from swim.eval.report.curves import training_section
    from swim.eval.report.metrics import metrics_section
    from swim.runs.console import quiet_libraries

    quiet_libraries()
    if request.rating_sheet and len({is_tutor(run.metrics) for run in runs}) > 1:
        raise UserError("A rating sheet holds either essays or tutors' messages. Report on the tutors alone.")
    sections = []
    for family in map(import_module, FAMILIES):
        if claimed := [run for run in unclaimed if family.claims(run)]:
            sections += family.sections(claimed, request)
            unclaimed = [run for run in unclaimed if run not in claimed]
    for note in dict.fromkeys(b.text for section in sections for b in section.blocks if isinstance(b, Note)):
        print(f"Note: {note}")
    write_page(out, [*sections, metrics_section(unclaimed), training_section(runs)])
    print(f"Wrote {out}, and its figures to {figures_file(out)}.")
