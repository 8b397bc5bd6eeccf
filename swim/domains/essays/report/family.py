"""The essay runs of a report: find their data, measure them, and give the page its sections."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from swim.core.episode import Split
from swim.core.errors import UserError, name_some
from swim.domains.essays.report.essay_sets import REAL, EssaySet, reading_rows, run_set
from swim.domains.essays.report.folds import Fold, Folds
from swim.domains.essays.report.measure import measure
from swim.domains.essays.report.rating_sheet import write_rating_sheet
from swim.domains.essays.report.sections.alignment import alignment_section
from swim.domains.essays.report.sections.realism import copying_section, realism_section
from swim.domains.essays.report.sections.samples import samples_section
from swim.domains.essays.report.sections.summary import summary_section
from swim.domains.essays.report.sections.verifiers import verifier_section
from swim.domains.essays.report.sweep import can_write
from swim.eval.report.blocks import Section
from swim.eval.report.request import Request
from swim.eval.report.runs import StoredRun

HELD_OUT: tuple[Split, ...] = ("test", "val")


def sections(runs: list[StoredRun], request: Request) -> list[Section]:
    if any(run.name == REAL for run in runs):
        raise UserError(f"The name {REAL!r} is kept for the real essays. Give the run another, as in NAME=RUN.")
    writers = [run for run in runs if "text" in run.rows[0]]
    verifiers = [run for run in runs if run not in writers]
    folds = Folds(request)
    for run in sorted((run for run in runs if run.config), key=lambda run: run not in writers):
        folds.find(run.config, run.fingerprint)
    corpora = defaultdict(list)
    for run in writers:
        fold = folds.of(run) if run.config else _file_fold(run, folds, writers, request)
        with reading_rows(run, "outputs"):
            essay_set = run_set(run, fold)
        corpora[fold.corpus, essay_set.essays[0].split].append(essay_set)
    _refuse_unmet(request, folds, [essay_set for sets in corpora.values() for essay_set in sets])
    studies = measure(list(corpora.values()), request)
    if request.rating_files:
        sheet, key = request.rating_files
        write_rating_sheet(sheet, key, [essay_set for study in studies for essay_set in study.sets])
        print(f"Wrote {sheet} for raters, and its key to {key}. The sheet holds real essays.")
    found = []
    for number, study in enumerate(studies, 1):
        parts = [summary_section(study, len(studies)), alignment_section(study), realism_section(study)]
        parts += [copying_section(study), samples_section(study, request.real_text)]
        found += [replace(part, title=f"{part.title}, data {number}") if len(studies) > 1 else part for part in parts]
    return [*found, verifier_section(verifiers, folds)]


def _file_fold(file: StoredRun, folds: Folds, writers: Sequence[StoredRun], request: Request) -> Fold:
    """That of another simulator if it can be. A verifier's may have more tasks, whose essays must not count."""
    ids = {row["id"] for row in file.rows}

    def strays(fold: Fold, split: Split) -> set[str]:
        return ids - {example.id for example in fold.split(split)}

    def holder(candidates: Collection[Fold]) -> Fold | None:
        return next((fold for split in HELD_OUT for fold in candidates if not strays(fold, split)), None)

    if fold := holder([folds.read[run.fingerprint] for run in writers if run.config and run.fingerprint in folds.read]):
        return fold
    for scorer in request.scorers:
        if scorer.run:
            folds.find(scorer.run.config, scorer.run.fingerprint)
    if fold := holder(folds.read.values()):
        return folds.narrowed(fold, frozenset(fold.by_id[name].task for name in ids))
    if not folds.read:
        raise UserError(
            f"{file.path} holds only ids and texts. Add a run or a --scorer that was trained on the same data, "
            "and --data if that has moved."
        )
    fewest = min((strays(fold, "test") for fold in folds.read.values()), key=len)
    raise UserError(
        f"{file.path}: {len(fewest):,} ids are not test essays of the runs' data ({name_some(sorted(fewest), 3)}). "
        "Use a run or a --scorer with the data and fold that the file was written for."
    )


def _refuse_unmet(request: Request, folds: Folds, sets: Sequence[EssaySet]) -> None:
    """Missing data only leaves gaps in a report, unless the user asked for something that depends on it."""
    if request.data and not folds.read:
        raise UserError(f"--data {request.data[0]} does not hold the essays, scores and rubric of any of these runs.")
    for option, value in {"--real-text": request.real_text, "--rating-sheet": request.rating_sheet}.items():
        if value and (problem := next((s.fold.problem for s in sets if s.fold.problem), None)):
            raise UserError(f"{option} needs the real essays. {problem}")
    if request.rating_sheet and not sets:
        raise UserError("--rating-sheet needs a run that wrote essays. Add an SFT or GRPO run.")
    if request.sweep and not any(essay_set.run and can_write(essay_set.run) for essay_set in sets):
        raise UserError("--sweep needs a trained model to write essays. Add an SFT or GRPO run.")
