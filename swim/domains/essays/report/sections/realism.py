"""Table 3 and figure 4 of the SWIM paper, telling simulated from real, and memorisation."""

import numpy as np

from swim.domains.essays.report.detection import FEWEST_PAIRS
from swim.domains.essays.report.essay_sets import HIGH, LOW, REAL
from swim.domains.essays.report.realism import PARSED_IN_A_COHORT
from swim.domains.essays.report.sections.cells import COHORTS
from swim.domains.essays.report.study import Study
from swim.eval.report.blocks import Cell, Chart, Note, Section, Table
from swim.eval.report.charts import Panel, lines

ROWS = {
    "words": ("Median length in words", 0, False),
    "spelling": ("Spelling errors per 100 words", 2, False),
    "grammar": ("Grammar errors per 100 words", 2, False),
    "casing": ("Capital-letter errors per 100 words", 2, False),
    "rare_words": ("Rare words", 1, True),
    "mattr": ("Variety of words (MATTR)", 2, False),
    "repeated": ("Four-word phrases used again", 1, True),
    "clauses": ("Clauses per sentence", 2, False),
    "depth": ("Depth of sentences", 2, False),
    "essays": ("Essays", 0, False),
}
"""A title, its digits, and whether it is a percentage."""

LENGTH_BINS = 16


def realism_section(study: Study) -> Section:
    syntax = f"Syntax is by {study.parser}, on up to {PARSED_IN_A_COHORT} essays of a cohort." if study.parser else ""
    key = (
        f"Errors are by {study.checker}. Rare words are those found in fewer than two training essays: misspellings, "
        "and words off the topic. MATTR is the share of distinct words in each run of 50. Depth is the longest chain "
        f"of words that depend on one another. {syntax}"
    )
    trained = [
        name for name in study.simulators if any(s.run and "Realism" in s.run.rewards for s in study.methods[name])
    ]
    blocks = [
        Note(study.no_parser) if study.no_parser else None,
        Note(
            f"{', '.join(trained)}: training rewarded closeness to real error rates, rare words, repetition and "
            "length. Variety, syntax and the classifier below were no part of that reward."
        )
        if trained
        else None,
        _cohort(study, "low", f"Overall score asked for at or below {LOW:.0%} of its range. {key}"),
        _cohort(study, "high", f"Overall score asked for at or above {HIGH:.0%} of its range."),
        _lengths(study),
        Table(
            "Can a classifier tell simulated from real?",
            "The chance that a simple classifier, trained on other essays, ranks a simulated essay as more suspect "
            "than a real one (AUC). At 0.5 it is guessing; at 1 it is always right. It learns more from a run with "
            f"more essays, and needs {FEWEST_PAIRS}. A stronger classifier or a careful reader may do better.",
            ["", "All essays", "Weak essays", "Strong essays"],
            [[name, *(study.figure(name, cohort, "auc") for cohort in ("all", *COHORTS))] for name in study.simulators],
            digits=2,
        ),
    ]
    lead = "An essay can earn a low score without resembling a weak student's. Here, closer to real is better."
    return Section("Realism", lead, blocks)


def _cohort(study: Study, cohort: str, note: str) -> Table:
    names = sorted(study.methods, key=lambda name: name != REAL)
    rows = [
        [title, *(Cell(study.figure(name, cohort, measure), digits, percent=percent) for name in names)]
        for measure, (title, digits, percent) in ROWS.items()
    ]
    return Table(f"{COHORTS[cohort].capitalize()} essays", note, ["", *names], rows)


def _lengths(study: Study) -> Chart | None:
    titles = {"all": "All essays", "low": "Weak essays", "high": "Strong essays"}
    lengths: dict[str, dict[str, list[int]]] = {cohort: {} for cohort in titles}
    for essay_set in study.sets:
        for cohort, rows in essay_set.cohorts().items():
            counts = [len(essay_set.essays[row].text.split()) for row in rows]
            lengths[cohort].setdefault(essay_set.name, []).extend(counts)
    longest = max(1, *(np.percentile(counts, 98) for counts in lengths["all"].values()))
    edges = np.linspace(0, longest, LENGTH_BINS + 1)

    def shares(counts: list[int]) -> tuple[np.ndarray, np.ndarray]:
        return (edges[1:] + edges[:-1]) / 2, 100 * np.histogram(np.minimum(counts, longest), edges)[0] / len(counts)

    panels = [Panel(titles[c], {name: shares(n) for name, n in found.items() if n}) for c, found in lengths.items()]
    note = "The last point also counts the few essays that are longer."
    return lines("Length", note, panels, "Words", study.colours, "% of essays")


def copying_section(study: Study) -> Section:
    def table(title: str, note: str, columns: dict[str, tuple[str, int, bool]]) -> Table:
        rows = [
            [name, *(Cell(study.figure(name, "copying", key), d, percent=p) for key, (_, d, p) in columns.items())]
            for name in study.methods
        ]
        return Table(title, note, ["", *(heading for heading, _, _ in columns.values())], rows)

    blocks = [
        table(
            "Copying from the training essays",
            "A near-copy has over 70% of its words, in order, in common with one training essay (ROUGE-L). Students "
            "who quote the same passage, or write one stock sentence, do that too.",
            {
                "near_duplicates": ("Near-copies", 0, False),
                "near_duplicates_with_passage": ("… on tasks with a passage", 0, False),
                "near_duplicate_share": ("Share of essays", 2, True),
                "phrases": ("Eight-word phrases also in training essays", 2, True),
                "phrases_unquoted": ("… and not in the task or passage", 2, True),
            },
        ),
        table(
            "Variety within a profile",
            "Among essays written for the same task and scores. Likeness is the mean ROUGE-L of two of them.",
            {
                "essays_sharing_a_profile": ("Essays that share a profile", 0, False),
                "repeats": ("Exact repeats", 0, False),
                "likeness": ("Likeness", 2, False),
            },
        ),
    ]
    lead = (
        "A model could score well by reciting essays that it was trained on, or by writing one essay again and again. "
        "The real students' row shows how much overlap is natural."
    )
    return Section("Copying", lead, blocks)
