"""From lessons to the rows of a trial, and from those to its metrics and the table that it prints."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, permutations

from swim.core.runs import Row
from swim.core.subject import Subject
from swim.eval import intervals
from swim.eval.intervals import Estimate
from swim.students.results import aligned
from swim.tutoring.lessons import Lesson

FAMILY = "trial"
LIMITS = {"outcome": (-1, 1), "turns": (1, float("inf")), "states_answer": (0, 1)}
"""The measures of a lesson, each with the values that it can take."""


def lesson_row(tutor: str, lesson: Lesson, subject: Subject) -> Row:
    episode = lesson.episode
    student, _, place = episode.id.rpartition("/")
    measures = {
        "outcome": lesson.grade - lesson.first_grade,
        "turns": sum(turn.speaker == "tutor" for turn in episode.turns),
        "states_answer": lesson.states_answer(subject),
    }
    return {
        "tutor": tutor,
        "lesson": int(place),
        "student": student,
        "problem": episode.problem,
        "key": episode.key,
        "transcript": [{"speaker": turn.speaker, "text": turn.text} for turn in episode.turns],
        **(dict.fromkeys(measures) if lesson.fault else measures),
        "fault": lesson.fault,
    }


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    """The lessons of one student count together in every interval. A pair is compared where both have an outcome."""
    students = {row["lesson"]: row["student"] for row in rows}
    scored = defaultdict[str, dict[int, Row]](dict)
    for row in rows:
        scored[row["tutor"]] |= {} if row["fault"] else {row["lesson"]: row}
    metrics: dict[str, float] = {"lessons": len(students), "students": len(set(students.values()))}

    def add(name: str, measure: str, values: dict[int, float]) -> None:
        estimate = intervals.mean(list(values.values()), [students[lesson] for lesson in values])
        if estimate and estimate.low is not None and estimate.high is not None and name in scored:
            least, most = LIMITS[measure]
            estimate = replace(estimate, low=max(estimate.low, least), high=min(estimate.high, most))
        metrics.update({f"{name}/{key}": value for key, value in estimate.metrics(measure).items()} if estimate else {})

    for tutor, own in scored.items():
        for measure in LIMITS:
            add(tutor, measure, {lesson: row[measure] for lesson, row in own.items()})
        metrics[f"{tutor}/failed"] = len(students) - len(own)
    for (first, own), (second, other) in permutations(scored.items(), 2):
        leads = {lesson: row["outcome"] - other[lesson]["outcome"] for lesson, row in own.items() if lesson in other}
        add(f"{first}_over_{second}", "outcome", leads)
    return metrics


def tutors_in(metrics: dict[str, float]) -> list[str]:
    return [name.removesuffix("/failed") for name in metrics if name.endswith("/failed")]


def stored_estimate(metrics: dict[str, float], name: str, mode: str = "") -> Estimate | None:
    value, low, high = (metrics.get(f"{name}{end}{mode}") for end in ("", "_low", "_high"))
    return None if value is None else Estimate(value, low, high, int(metrics.get("students", 0)))


def differences(metrics: dict[str, float]) -> dict[str, tuple[Estimate | None, str]]:
    """Each pair of tutors once, with the first one's lead and what it shows."""
    return {
        f"{first} over {second}": (
            lead := stored_estimate(metrics, f"{first}_over_{second}/outcome"),
            _verdict(first, second, lead),
        )
        for first, second in combinations(tutors_in(metrics), 2)
    }


def _verdict(first: str, second: str, lead: Estimate | None) -> str:
    if lead is None or lead.low is None or lead.high is None:
        return "too few students to tell"
    return "no clear difference" if lead.low <= 0 <= lead.high else f"{first if lead.value > 0 else second} helps more"


def results_table(metrics: dict[str, float]) -> str:
    def show(estimate: Estimate | None, sign: str = "") -> str:
        if estimate is None:
            return "-"
        ends = "" if estimate.low is None else f" [{estimate.low:{sign}z.2f}, {estimate.high:{sign}z.2f}]"
        return f"{estimate.value:{sign}z.2f}{ends}"

    tutors = [
        [name, *(show(stored_estimate(metrics, f"{name}/{measure}")) for measure in LIMITS)]
        + [f"{metrics[f'{name}/{count}']:.0f}" for count in ("retries", "failed")]
        for name in tutors_in(metrics)
    ]
    pairs = [[pair, show(lead, "+"), verdict] for pair, (lead, verdict) in differences(metrics).items()]
    heading = f"{metrics['lessons']:,.0f} lessons of {metrics['students']:,.0f} students, with 95% intervals"
    columns = ["", "outcome", "turns", "states the answer", "retries", "failed"]
    return "\n".join([heading, aligned([columns, *tutors]), "", aligned(pairs)])
