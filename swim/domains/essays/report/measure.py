"""Take every measure of every set of essays."""

from collections.abc import Callable, Sequence

from swim.core.errors import UserError
from swim.domains.essays.report.columns import Column, assign, length_column
from swim.domains.essays.report.copying import measure_copying
from swim.domains.essays.report.detection import measure_detection
from swim.domains.essays.report.essay_sets import EssaySet, by_fold, real_set
from swim.domains.essays.report.judges import Judge, gather_judges
from swim.domains.essays.report.realism import measure_realism
from swim.domains.essays.report.score_agreement import measure_agreement
from swim.domains.essays.report.study import Study
from swim.domains.essays.report.sweep import measure_sweep, write_sweep
from swim.eval.report.request import Request
from swim.text.languagetool import LanguageTool
from swim.text.offline import OfflineChecker
from swim.text.syntax import ENGLISH_MODEL, Parser


def measure(corpora: Sequence[Sequence[EssaySet]], request: Request) -> list[Study]:
    """A study of each corpus, given its generated sets. Whatever the user may have named wrongly is tried first."""
    judges = gather_judges([s.run for sets in corpora for s in sets if s.run], request.scorers)
    assigned = [assign(judges, sets) for sets in corpora]
    used = {judge for columns in assigned for column in columns for judge in column.judges.values()}
    if unused := [judge for judge in judges if judge.asked_for and judge not in used]:
        raise UserError(
            f"--scorer {unused[0].source} has no essays here that it can judge. It needs a run that wrote some, "
            "on tasks and scales that it knows and with test essays that it was not trained on."
        )
    return [_study(generated, columns, request) for generated, columns in zip(corpora, assigned, strict=True)]


def _study(generated: Sequence[EssaySet], columns: Sequence[Column], request: Request) -> Study:
    language = request.language
    checker = LanguageTool(request.languagetool, language) if request.languagetool else OfflineChecker(language)
    checker.rates("Ready.")
    parser, no_parser = _parser(request)
    sets = [*generated, *(real_set(fold, own) for fold, own in by_fold(generated).items() if fold.examples)]
    _judge(columns, sets, request, measure_agreement)
    if request.sweep:
        for essay_set in generated:
            write_sweep(essay_set, request)
    length = length_column(sets)
    _judge([length], sets, request, measure_agreement)
    _judge([*columns, length], sets, request, measure_sweep)
    measure_realism(sets, checker, parser)
    measure_copying(sets)
    for essay_set in generated:
        measure_detection(essay_set)
    return Study(sets, [*columns, length], checker.name, parser.name if parser else None, no_parser)


def _judge(
    columns: Sequence[Column], sets: Sequence[EssaySet], request: Request, note: Callable[[EssaySet, str, Judge], None]
) -> None:
    for column in columns:
        for fold, judge in column.judges.items():
            judged = [essay_set for essay_set in sets if essay_set.fold is fold]
            judge.learn((essay for essay_set in judged for essay in essay_set.everything), fold.rubric, request)
            for essay_set in judged:
                note(essay_set, column.name, judge)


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
