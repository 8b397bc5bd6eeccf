"""A weak, a middling and a strong essay from each model, chosen without looking at how they turned out."""

from collections import Counter
from collections.abc import Callable
from functools import cache

from swim.core.episode import Episode
from swim.core.rubric import Scores
from swim.core.runs import Run, read_jsonl
from swim.domains.essays.copies import SHINGLES_FILE, CopyCheck, Quotations
from swim.domains.essays.profiles import strength
from swim.domains.essays.report.essay_sets import REAL, EssaySet
from swim.domains.essays.report.study import Study
from swim.eval.report.blocks import Note, Sample, Samples, Section

LEVELS = {"Weak": 0.15, "Middling": 0.5, "Strong": 0.9}
LONGEST_SHOWN = 1500


def samples_section(study: Study, real_text: bool) -> Section:
    real_essays = cache(lambda fold: CopyCheck.of(fold.examples, fold.rubric))
    quotations = cache(lambda fold: Quotations(fold.examples, fold.rubric))

    def may_show(essay_set: EssaySet) -> Callable[[Episode], bool] | None:
        """A simulated essay that quotes a real one would put a student's words on the page unasked."""
        model_dir = essay_set.run.model_dir if essay_set.run else None
        if real_text:
            return lambda _: True
        if essay_set.fold.examples:
            copies, quotes = real_essays(essay_set.fold), quotations(essay_set.fold).found_in
        elif essay_set.run and model_dir and (model_dir / SHINGLES_FILE).exists():
            public = {row.get("text") for row in read_jsonl(Run(essay_set.run.path).predictions)}
            copies, quotes = CopyCheck.load(model_dir), lambda text: text not in public
        else:
            return None
        return lambda essay: (
            essay.id not in essay_set.near_duplicates and not (copies.is_copy(essay.text) or quotes(essay.text))
        )

    tasks = [task for task, _ in Counter(e.task for essay_set in study.sets for e in essay_set.essays).most_common(2)]
    blocks: list[Samples | Note] = []
    for name, (essay_set, *_) in study.methods.items():
        if name == REAL and not real_text:
            continue
        if (allowed := may_show(essay_set)) is None:
            blocks.append(Note(f"No essays of {name} are shown: without the data, copies of real ones cannot be told."))
            continue
        for task in tasks:
            if samples := _choose(study, essay_set, task, allowed):
                assignment = study.rubric.tasks[task].text
                note = assignment if len(assignment) < 400 else f"{assignment[:400]}…"
                blocks.append(Samples(f"{name}, task {task}", note, samples, folded=task != tasks[0]))
    lead = "Essays picked at random for three levels, however they turned out. " + (
        "This page holds real students' writing: share it with care."
        if real_text
        else "Real essays, and simulated ones that quote them, are left out."
    )
    return Section("Sample essays", lead, blocks)


def _choose(study: Study, essay_set: EssaySet, task: str, allowed: Callable[[Episode], bool]) -> list[Sample]:
    essays, scales = essay_set.essays, study.rubric.tasks[task].traits
    asked = {row: strength(e.scores, task, study.rubric) for row, e in enumerate(essays) if e.task == task}
    scorer = study.main_column.name

    def show(scores: Scores) -> str:
        return ", ".join(f"{t.replace('_', ' ')} {scale.show(scores[t])}" for t, scale in scales.items() if t in scores)

    samples = []
    for level, wanted in LEVELS.items():
        near = sorted((abs(share - wanted), row) for row, share in asked.items() if abs(share - wanted) <= 0.2)
        if (row := next((row for _, row in near if allowed(essays[row])), None)) is not None:
            del asked[row]
            text = essays[row].text
            caption = f"{'Asked for' if essay_set.run else 'Raters gave'}: {show(essays[row].scores)}."
            if scorer in essay_set.predicted:
                caption += f" Scorer {scorer} gave: {show(essay_set.predicted[scorer][row])}."
            shown = text[:LONGEST_SHOWN] + f" [… {len(text.split()):,} words in all]" * (len(text) > LONGEST_SHOWN)
            samples.append(Sample(level, caption, shown or "[The model wrote nothing.]"))
    return samples
