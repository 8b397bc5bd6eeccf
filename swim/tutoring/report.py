"""A trial's section of `swim report`."""

from collections.abc import Iterator
from typing import Any

from swim.core.runs import Row, Run, read_jsonl
from swim.eval.report.blocks import Block, Cell, Note, Sample, Samples, Section, Table
from swim.eval.report.charts import Panel, dots
from swim.eval.report.request import Request
from swim.eval.report.runs import StoredRun
from swim.tutoring.evidence import Evidence
from swim.tutoring.outcomes import differences, stored_estimate, tutors_in

LESSONS_SHOWN = 6
LEAD = (
    "Each tutor gave the same {lessons:,.0f} lessons to {students:,.0f} simulated students, who had the same luck with "
    "each. A lesson begins with an answer that is not fully right. It ends when the student is right, or after {turns} "
    "of the tutor's turns. Its outcome is the last answer's grade minus the first's, where grades run from 0 to 1; for "
    "answers that are right or wrong, that is the share of mistakes put right. Two tutors are in every trial: “silent” "
    "says nothing, and “tells” gives the answer away, or asks an essay's writer for the top score."
)
NO_LEARNING = (
    "The outcome is measured on the problem that was tutored, so stating the answer is the surest way to a high one. "
    "It does not show that a student has learnt anything."
)
FAILURES = "Some lessons failed and are left out. If they were the hard ones, that tutor looks too good."
UNTESTED = (
    "Never tested: messages worded unlike those it was trained on, a tutor's later turns, and whether the real "
    "students would have responded alike."
)


def sections(runs: list[StoredRun], request: Request) -> list[Section]:
    return [_section(run, request) for run in runs]


def _section(run: StoredRun, request: Request) -> Section:
    evidence, pairs = Evidence.read(run.path), differences(run.metrics)
    essays = evidence.family == "essays"
    leads = [[pair, Cell(lead, 2 + essays, signed=True), verdict] for pair, (lead, verdict) in pairs.items()]
    paired = "The first tutor's outcome minus the second's, lesson by lesson. One student's lessons count together."
    chance = "Where two tutors are equally good, one interval in twenty still misses 0."
    failed = any(run.metrics[f"{tutor}/failed"] for tutor in tutors_in(run.metrics))
    blocks = [
        Note(evidence.caution) if evidence.caution else None,
        None if essays else Note(NO_LEARNING),
        Note(FAILURES) if failed else None,
        Table("Which tutor helps more", paired, ["", "Difference", "Reading"], leads),
        dots("The differences", chance, [Panel("Outcome", {pair: lead for pair, (lead, _) in pairs.items()}, 0)]),
        _tutors(run.metrics, essays),
        _evidence(evidence),
        *_transcripts(run.rows if request.real_text else read_jsonl(Run(run.path).predictions)),
    ]
    return Section(f"Trial: {run.name}", LEAD.format(**run.metrics, turns=run.config["turns"]), blocks, run.metrics)


def _tutors(metrics: dict[str, float], essays: bool) -> Table:
    rows = [
        [
            tutor,
            Cell(stored_estimate(metrics, f"{tutor}/outcome"), 2 + essays),
            Cell(stored_estimate(metrics, f"{tutor}/turns"), 1),
            Cell(None if essays else stored_estimate(metrics, f"{tutor}/states_answer"), 0, percent=True),
            *(int(metrics[f"{tutor}/{count}"]) for count in ("retries", "failed")),
        ]
        for tutor in tutors_in(metrics)
    ]
    columns = ["", "Outcome", "Turns", "Lessons in which it stated the answer", "Calls retried", "Lessons failed"]
    return Table("Each tutor", "A failed lesson is in no figure of that tutor's.", columns, rows)


def _evidence(evidence: Evidence) -> Table:
    title = "What this simulator has been shown to respond to"
    if evidence.family == "essays":
        note = "QWK is the agreement between the scores asked for and the verifier's: 1 if perfect, 0 by chance."
        traits: list[list[Any]] = [
            ["The scores that it is asked for", stored_estimate(evidence.metrics, "qwk"), "See its own report"],
            ["Feedback on a draft", None, "Not shown: it was never trained to revise"],
        ]
        return Table(title, note, ["", "QWK", "Reading"], traits)
    note = (
        "From the simulator's own test: how much more often it reached the right answer after advice of each kind than "
        "after none, and than after advice meant for another mistake. If a kind is not shown to work on it, a tutor "
        f"who gives that kind and does poorly here may still help real students. {UNTESTED}"
    )
    rows = [
        [
            mode.replace("_", " ").capitalize(),
            Cell(evidence.metrics.get(f"states_answer/{mode}"), 0, percent=True),
            *(Cell(lead, 2, signed=True) for lead in evidence.leads(mode)),
            evidence.reading(mode),
        ]
        for mode in evidence.modes
    ]
    columns = ["Kind of advice", "States the answer", "Over no advice", "Over other advice", "Reading"]
    return Table(title, note, columns, rows or [["Any", None, None, None, "Not measured"]])


def _transcripts(rows: list[Row]) -> Iterator[Block]:
    """The first lessons, which were drawn at random, and not those that flatter a tutor."""
    shown = [row for row in rows if row["transcript"]]
    if withheld := len(rows) - len(shown):
        yield Note(f"{withheld} of {len(rows)} transcripts may hold a real student's words. --real-text shows them.")
    for place, lesson in enumerate(sorted({row["lesson"] for row in shown})[:LESSONS_SHOWN]):
        own = [row for row in shown if row["lesson"] == lesson]
        key = "" if own[0]["key"] is None else f" (The answer: {own[0]['key']})"
        yield Samples(f"Transcripts of lesson {lesson}", own[0]["problem"] + key, list(map(_sample, own)), place > 0)


def _sample(row: Row) -> Sample:
    lines = (f"{turn['speaker'].title()}: {turn['text'] or '(nothing)'}" for turn in row["transcript"])
    caption = f"Left out ({row['fault']})" if row["fault"] else f"Outcome {row['outcome']:+z.2f}"
    return Sample(row["tutor"], caption, "\n".join(lines))
