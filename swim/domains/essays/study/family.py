"""The essay runs of a report: find their data, measure them, and give the page its sections."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from swim.core.errors import UserError
from swim.domains.essays.profiles import PROFILES_FILE
from swim.domains.essays.study.columns import Column, assign, length_column
from swim.domains.essays.study.copying import measure_copying
from swim.domains.essays.study.essay_sets import REAL, EssaySet, fold_of_file, misplaced_file, real_set, run_set
from swim.domains.essays.study.folds import Fold, Folds, builtin_data_class
from swim.domains.essays.study.judges import gather_judges
from swim.domains.essays.study.rating_sheet import write_rating_sheet
from swim.domains.essays.study.realism import measure_detection, measure_realism
from swim.domains.essays.study.score_agreement import measure_agreement
from swim.domains.essays.study.sections.alignment import alignment_section
from swim.domains.essays.study.sections.realism import copying_section, realism_section
from swim.domains.essays.study.sections.samples import samples_section
from swim.domains.essays.study.sections.summary import summary_section
from swim.domains.essays.study.sections.verifiers import verifier_section
from swim.domains.essays.study.study import Study
from swim.domains.essays.study.sweep import measure_sweep, write_sweep
from swim.report.blocks import Section
from swim.report.request import Request
from swim.report.runs import StoredRun
from swim.text.languagetool import LanguageTool
from swim.text.offline import OfflineChecker
from swim.text.syntax import ENGLISH_MODEL, Parser


def claims(run: StoredRun) -> bool:
    has_profiles = bool(run.model_dir and (run.model_dir / PROFILES_FILE).exists())
    has_kappa = any(name.endswith("/qwk_undefined") for name in run.metrics)
    return not run.config or has_profiles or has_kappa or builtin_data_class(run.config) is not None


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
        essay_set = run_set(run, folds.of(run) if run.config else _file_fold(run, folds, writers, request))
        corpora[essay_set.fold.corpus, essay_set.essays[0].split].append(essay_set)
    _refuse_unmet(request, folds, [essay_set for sets in corpora.values() for essay_set in sets])
    studies = _measure(list(corpora.values()), writers, request)
    if request.rating_files:
        write_rating_sheet(*request.rating_files, [essay_set for study in studies for essay_set in study.sets])
        print("Wrote {} for raters, and its key to {}. The sheet holds real essays.".format(*request.rating_files))
    found = []
    for number, study in enumerate(studies, 1):
        parts = [summary_section(study, len(studies)), alignment_section(study), realism_section(study)]
        parts += [copying_section(study), samples_section(study, request.real_text)]
        found += [replace(part, title=f"{part.title}, data {number}") if len(studies) > 1 else part for part in parts]
    return [*found, verifier_section(verifiers, folds)]


def _file_fold(file: StoredRun, folds: Folds, writers: Sequence[StoredRun], request: Request) -> Fold:
    """That of another simulator if it can be. A verifier's may have more tasks, whose essays must not count."""
    own = [folds.read[run.fingerprint] for run in writers if run.config and run.fingerprint in folds.read]
    if fold := fold_of_file(file, own):
        return fold
    for scorer in request.scorers:
        if scorer.run:
            folds.find(scorer.run.config, scorer.run.fingerprint)
    if (fold := fold_of_file(file, list(folds.read.values()))) is None:
        raise misplaced_file(file, list(folds.read.values()))
    return folds.narrowed(fold, frozenset(fold.by_id[row["id"]].task for row in file.rows))


def _refuse_unmet(request: Request, folds: Folds, sets: Sequence[EssaySet]) -> None:
    """Missing data only leaves gaps in a report, unless the user asked for something that depends on it."""
    if request.data and not folds.read:
        raise UserError(f"--data {request.data[0]} does not hold the essays, scores and rubric of any of these runs.")
    for option, value in {"--real-text": request.real_text, "--rating-sheet": request.rating_sheet}.items():
        if value and (problem := next((s.fold.problem for s in sets if s.fold.problem), None)):
            raise UserError(f"{option} needs the real essays. {problem}")
    if request.rating_sheet and not sets:
        raise UserError("--rating-sheet needs a run that wrote essays. Add an SFT or GRPO run.")


def _measure(corpora: list[list[EssaySet]], writers: Sequence[StoredRun], request: Request) -> list[Study]:
    judges = gather_judges(writers, request.scorers)
    assigned = [assign(judges, sets) for sets in corpora]
    used = {judge for columns in assigned for column in columns for judge in column.judges.values()}
    if unused := [judge for judge in judges if judge.asked_for and judge not in used]:
        raise UserError(
            f"--scorer {unused[0].source} can judge none of these essays: it lacks some of their tasks or scales, "
            "or was trained on their test split. Name a verifier with the same data and fold."
        )
    if not corpora:
        return []
    language = request.language
    checker = LanguageTool(request.languagetool, language) if request.languagetool else OfflineChecker(language)
    parser, no_parser = _parser(request)
    studies = []
    for generated, columns in zip(corpora, assigned, strict=True):
        with_data = dict.fromkeys(s.fold for s in generated if s.fold.examples)
        sets = [*generated, *(real_set(fold, [s for s in generated if s.fold is fold]) for fold in with_data)]
        measure_realism(sets, checker, parser)
        measure_copying(sets)
        for essay_set in generated:
            measure_detection(essay_set)
            if request.sweep:
                write_sweep(essay_set, request)
        columns = [*columns, length_column(sets)]
        for column in columns:
            _judge(column, sets, request)
        studies.append(Study(sets, columns, checker.name, parser.name if parser else None, no_parser))
    return studies


def _judge(column: Column, sets: Sequence[EssaySet], request: Request) -> None:
    for fold, judge in column.judges.items():
        judged = [essay_set for essay_set in sets if essay_set.fold is fold]
        judge.learn((essay for essay_set in judged for essay in essay_set.everything), fold.rubric, request)
        for essay_set in judged:
            measure_agreement(essay_set, column.name, judge)
            measure_sweep(essay_set, column.name, judge)


def _parser(request: Request) -> tuple[Parser | None, str]:
    """A parser that the user named has to load. Otherwise, the reason why there is none."""
    if request.spacy_model:
        return Parser(request.spacy_model), ""
    if not request.language.lower().startswith("en"):
        return None, "Syntax needs a spaCy model for this language: name one with --spacy-model."
    try:
        return Parser(ENGLISH_MODEL), ""
    except UserError as error:
        return None, str(error)
