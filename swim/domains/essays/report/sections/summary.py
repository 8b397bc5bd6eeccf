"""The first section: the main results, what was compared, and reasons for doubt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from swim.domains.essays.report.columns import LENGTH, Column
from swim.domains.essays.report.essay_sets import REAL, EssaySet
from swim.domains.essays.report.sections.cells import COHORTS, judged
from swim.domains.essays.report.study import Study
from swim.eval.report.blocks import Cell, Note, Section, Table, extent_of
from swim.eval.report.charts import Panel, dots
from swim.eval.report.runs import StoredRun, short_name

RATIOS = {"spelling": "Spelling errors", "rare_words": "Rare words", "words": "Median length"}
KINDS = {"SFT": "Fine-tuned on real essays (SFT)", "GRPO": "Reinforcement learning (GRPO)", "File": "A file of essays"}
PROMPTS = {"naive": "the scores alone", "ctp": "how high and low differ", "srlp": "the rubric's words for each score"}
REWARDS = {"PAR": "earning the scores (PAR)", "Realism": "realism"}
SCORERS = {
    "arts": "A T5 model that writes the scores (ArTS)",
    "published_arts": "A published ArTS checkpoint",
    "encoder": "An encoder with a classifier",
    "linear": "A regression on words, letters and length",
    "length": "A regression on the number of words",
}
LEAD = (
    "Each model was given the scores of real essays that it had never seen, and asked to write essays that would earn "
    "them. Automatic scorers then graded what it wrote. A good simulator earns the scores it was asked for, and its "
    "essays look like those of real students at that level."
)


def summary_section(study: Study, corpora: int) -> Section:
    scorers = [Panel(_judged_by(study, c), study.across("scorers", c.name, "qwk"), 0, (0, 1)) for c in study.columns]
    ratios = [
        Panel(f"{title}, {word} essays", study.across(cohort, f"{name}_ratio", real=False), 1, (0, 2))
        for cohort, word in COHORTS.items()
        for name, title in RATIOS.items()
    ]
    blocks = [
        *map(Note, _cautions(study, corpora)),
        dots(
            "Do the essays earn the scores that were asked for?",
            "Agreement between the scores asked for and those given, as quadratic weighted kappa (QWK): 0 is chance "
            "and 1 is perfect. For real essays it shows how well the scorer agrees with human raters.",
            scorers,
            study.colours,
            same_scale=True,
        ),
        dots(
            "Do they look like real students' essays?",
            "Simulated divided by real, for the same target scores: 1 is a match. Weak and strong targets are those in "
            f"the bottom and top thirds of the scale. Spelling is by {study.checker}.",
            ratios,
            study.colours,
            across=3,
        ),
        _methods(study),
        _scorers(study),
        _headline(study),
    ]
    return Section("Summary", LEAD, blocks, study.to_json())


def _pleased(study: Study, column: Column) -> list[str]:
    return [name for name in study.simulators if column.rewarded(study.methods[name])]


def _judged_by(study: Study, column: Column) -> str:
    pleased = _pleased(study, column)
    return f"Scorer: {column.heading}" + (f" (the reward of {', '.join(pleased)})" if pleased else "")


def _headline(study: Study) -> Table:
    main = study.main_column
    agreement = {
        "qwk": "QWK, one essay for each profile",
        "qwk_best_of": "QWK, the best of several essays",
        "qwk_gain": "QWK gained by reinforcement learning",
        "qwk_fixed_length": "QWK with length held fixed",
    }
    rows = {title: [judged(study, m, main, name) for m in study.methods] for name, title in agreement.items()}
    others = {
        f"{title}, {word} essays: simulated ÷ real": ((cohort, f"{name}_ratio"), 2)
        for name, title in RATIOS.items()
        for cohort, word in COHORTS.items()
    } | {
        "Near-copies of training essays": (("copying", "near_duplicates"), 0),
        "Told apart from real (AUC; 0.5 is best)": (("all", "auc"), 2),
    }
    for title, (key, digits) in others.items():
        rows[title] = [Cell(figure, digits) for figure in study.across(*key).values()]
    optional = (agreement["qwk_best_of"], agreement["qwk_gain"])
    shown: list[list[Any]] = [
        [t, *cells] for t, cells in rows.items() if t not in optional or any(c.figure is not None for c in cells)
    ]
    if REAL in study.methods:  # most rows say nothing of real essays, which is not the same as a gap
        shown = [[*row[:-1], row[-1] if row[-1].figure is not None else ""] for row in shown]
    note = f"QWK is under the scorer {main.heading}. The sections below explain each row."
    return Table("The main figures", note, ["", *study.methods], shown)


def _methods(study: Study) -> Table:
    rows = [[name, *_describe(study.methods[name])] for name in study.simulators]
    columns = ["", "Method", "Model", "Decoding", "Runs", "Profiles"]
    split = "validation" if study.sets[0].essays[0].split == "val" else "test"
    note = f"A profile is the set of scores of one real essay in the {split} split."
    return Table("What was compared", note, columns, rows)


def _describe(sets: Sequence[EssaySet]) -> list[str]:
    runs = [essay_set.run for essay_set in sets if essay_set.run]
    run, settings = runs[0], runs[0].settings
    backbone = (run.manifest.settings.get("backbone") or {}) if run.manifest else {}
    model = settings.get("model.api.model") or backbone.get("name") or settings.get("model.backbone.name") or ""
    temperature = settings.get("model.eval_temperature")
    decoding = ["greedy" if temperature == 0 else f"temperature {temperature:g}"] if temperature is not None else []
    decoding += ["planned length"] if settings.get("data.prompt.plan_length") else []
    decoding += ["guided"] if any(settings.get(f"data.prompt.{by}_guidance") for by in ("level", "topic")) else []
    lost = {
        why: sum(r.metrics.get(f"{s}/{why}", 0) for r in runs for s in ("test", "val")) for why in ("failed", "refused")
    }
    profiles = [f"{sum(len(essay_set.essays) for essay_set in sets):,}"]
    profiles += [f"{count:,.0f} more {why}" for why, count in lost.items() if count]
    return [_method(run), short_name(model), ", ".join(decoding), str(len(runs)), "; ".join(profiles)]


def _method(run: StoredRun) -> str:
    if method := run.settings.get("data.prompt.method"):
        shots = run.settings.get("data.prompt.shots")
        return f"Not trained; prompted with {PROMPTS.get(method, method)}" + (f" and {shots} essays" if shots else "")
    rewards = " and ".join(REWARDS.get(reward, reward) for reward in run.rewards)
    return KINDS.get(run.kind, run.kind) + (f", rewarded for {rewards}" if rewards else "")


def _scorers(study: Study) -> Table:
    rows = []
    for column in study.columns:
        manifest = next(iter(column.judges.values())).manifest
        kind = "length" if column.name == LENGTH else manifest.kind if manifest else ""
        pleased = ", ".join(_pleased(study, column)) or "none"
        rows.append([column.name, SCORERS.get(kind, kind), column.caution or "fitted to training data", pleased])
    note = "A model may learn the quirks of a scorer that rewarded it. One fitted to test data flatters real essays."
    return Table("Who judged them", note, ["", "Kind", "Its data", "The reward of"], rows)


def _cautions(study: Study, corpora: int) -> Iterator[str]:
    if corpora > 1:
        yield f"These runs used {corpora} different sets of essays. Each has its own sections; compare only within one."
    for problem in dict.fromkeys(s.fold.problem for s in study.sets if s.fold.problem):
        yield f"The real essays could not be read, so the figures that need them are absent. {problem}"
    profiles = {frozenset(e.id for s in study.methods[name] for e in s.essays) for name in study.simulators}
    if len(profiles) > 1:
        yield "Not all models wrote for the same profiles, so small differences between them mean little."
    concerned = defaultdict(list)
    for name in study.simulators:
        for doubt in _doubts(study, name):
            concerned[doubt].append(name)
    yield from (f"{', '.join(names)}: {doubt}" for doubt, names in concerned.items())


def _doubts(study: Study, name: str) -> Iterator[str]:
    sets, main = study.methods[name], study.main_column.name
    readers = [c for c in study.columns if c.name != LENGTH and any(c.name in s.predicted for s in sets)]
    if not readers:
        yield "no scorer has read these essays. Add one with --scorer."
    elif all(column.rewarded(sets) for column in readers):
        yield "read by no scorer but the one that rewarded it, which may flatter. Add another with --scorer."
    if any(s.run and not s.run.config for s in sets):
        yield "a plain file does not say which scorer rewarded its writer, so none is marked."
    if any(s.run and s.run.rewards and not s.start for s in sets):
        yield "the run kept no essays from before reinforcement learning. `swim test` on its config.yaml writes them."
    plain, fixed = (study.figure(name, "scorers", main, measure) for measure in ("qwk", "qwk_fixed_length"))
    if main != LENGTH and plain and fixed and extent_of(plain)[0] > 0 >= extent_of(fixed)[0]:
        yield "with length held fixed, agreement cannot be told from chance. It may come from length alone."
