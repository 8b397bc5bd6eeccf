"""The students' section of `swim report`: F against R, by student and by mode, beside every control."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import nan

from swim.eval.intervals import Estimate
from swim.eval.report.blocks import Block, Cell, Figure, Note, Section, Table, combine
from swim.eval.report.charts import Panel, dots, lines, scatter
from swim.eval.report.metrics import recorded_metrics
from swim.eval.report.request import Request
from swim.eval.report.runs import StoredRun, by_method
from swim.students.results import OWN, compared_methods, modes_of, without_split
from swim.students.summary import student_mean

LEAD = (
    "Log-loss is minus the log-probability that a simulator gave to the real student's next answer: lower is better. "
    "Fidelity (F) is how closely a simulator's answer matches what the real student answered next. Responsiveness (R) "
    "is how often it reaches the right answer once a tutor has responded to a mistake. Both are averaged for each "
    "student first. R shows that a simulator follows advice; no record says whether the real student would have."
)
METHODS = {
    OWN: "The simulator",
    "knowledge": "The knowledge model alone",
    "published": "The published logistic model",
    "uniform": "Even odds",
    "pooled": "The pooled adapter alone",
    "swapped": "Another student's adapter and history",
    "negated": "With advice against the answer",
    "untuned": "The untuned model",
    "empty": "Without the advice",
    "shuffled": "With another mistake's advice",
    "most_common": "The most common answer",
    "always_right": "Always the right answer",
    "hint_first": "The hint's first move",
    "usual_move": "The player's usual move",
    "maia2": "Maia-2",
    "blank": "No text",
    "other_learner": "Another learner's real essay",
    "same_learner": "The learner's nearest other essay",
    "lookup": "The most common correction of those words",
}
MEASURES = {"fidelity": "F", "fidelity_wrong": "F on wrong answers", "responsiveness": "R"}
ODDS = {"calibration": "Calibration error", "auc": "AUC"}
CURVES = {
    "curve": ("learning curve", "Meetings with the skill"),
    "recall": ("recall after a delay", "Days since practice"),
}
F_AXIS, R_AXIS = "Fidelity (F)", "Responsiveness (R)"


def sections(runs: list[StoredRun], request: Request) -> list[Section]:
    """One for each set of records, since figures on different ones cannot be ranked."""
    alike = defaultdict(list)
    for run in runs:
        alike[run.fingerprint, run.split].append(run)
    return [_section(some, len(alike) > 1) for some in alike.values()]


def _section(runs: Sequence[StoredRun], has_others: bool) -> Section:
    methods = by_method(runs)
    points = {name: _point(repeats) for name, repeats in methods.items()}
    for repeats in methods.values():
        for method in _compared(repeats):
            points.setdefault(METHODS.get(method, method), _point(repeats, f"_{method}"))
    asked = {frozenset(row["id"] for row in run.rows) for run in runs}
    blocks = [
        Note("Other sections are on other records. Compare only within this one.") if has_others else None,
        Note("Not all runs answered the same records, so small differences mean little.") if len(asked) > 1 else None,
        *(block for name, repeats in methods.items() for block in _headline(name, repeats)),
        scatter("F against R", "Top right is best. Lines are 95% intervals over students.", points, F_AXIS, R_AXIS),
        *(block for name, repeats in methods.items() for block in _blocks(name, repeats)),
    ]
    domain = str(runs[0].settings.get("data.class_path")).rpartition(".")[2].removesuffix("DataModule")
    return Section(f"Students: {domain}", LEAD, blocks, recorded_metrics(runs))


def _figure(repeats: Sequence[StoredRun], name: str, mode: str = "") -> Figure:
    def one(metrics: dict[str, float]) -> Estimate | None:
        value, low, high = (metrics.get(f"{name}{end}{mode}") for end in ("", "_low", "_high"))
        return None if value is None else Estimate(value, low, high, int(metrics["students"]))

    return combine(one(without_split(run.metrics)) for run in repeats)


def _point(repeats: Sequence[StoredRun], suffix: str = "") -> tuple[Figure, Figure]:
    return _figure(repeats, f"fidelity{suffix}"), _figure(repeats, f"responsiveness{suffix}")


def _compared(repeats: Sequence[StoredRun]) -> list[str]:
    return compared_methods(without_split(repeats[0].metrics), *MEASURES)


def _headline(name: str, repeats: Sequence[StoredRun]) -> Iterator[Block | None]:
    metrics = without_split(repeats[0].metrics)

    def row(method: str) -> list[object]:
        end, lead = (
            ("", "") if method == OWN else (f"_{method}", Cell(_figure(repeats, f"nll_over_{method}"), signed=True))
        )
        return [
            METHODS.get(method, method),
            _figure(repeats, f"nll{end}"),
            lead,
            *(_figure(repeats, m + end) for m in ODDS),
        ]

    note = (
        "A lead above 0 means that the simulator is better, on the same answers. Calibration error is how far its "
        "confidence in its likeliest answer is from how often that was given. AUC is how well it tells right answers."
    )
    columns, rows = ["", "Log-loss", "The simulator's lead", *ODDS.values()], [OWN, *compared_methods(metrics, "nll")]
    yield Table(f"{name}: the next answer", note, columns, list(map(row, rows))) if "nll" in metrics else None

    def series(prefix: str) -> tuple[tuple[float, ...], ...]:
        points = ((float(key.removeprefix(prefix)), y) for key, y in metrics.items() if key.startswith(prefix))
        return tuple(zip(*sorted(points), strict=True))

    for curve, (title, axis) in CURVES.items():
        if classes := {who.title(): xy for who in ("real", "simulated") if (xy := series(f"{curve}_{who}/"))}:
            real, simulated = (metrics.get(f"spread_{who}", nan) for who in ("real", "simulated"))
            note = (
                "The knowledge model, run freely on its own answers with the real students' problems and times. The "
                f"standard deviation of students' accuracy is {real:.3f} in the real class and {simulated:.3f} in this."
            )
            yield lines(f"{name}: {title}", note, [Panel("", classes, covers=(0, 1))], axis, y_label="Share right")


def _blocks(name: str, repeats: Sequence[StoredRun]) -> Iterator[Block | None]:
    suffixes = {METHODS[OWN]: "", "… on students outside the pool": "_outside_pool"}
    suffixes |= {METHODS.get(method, method): f"_{method}" for method in _compared(repeats)}
    rows = [[title, *(_figure(repeats, measure + end) for measure in MEASURES)] for title, end in suffixes.items()]
    note = "All answered the same records, except that only advice which names the answer is turned against it."
    yield Table(f"{name}: baselines and controls", note, ["", *MEASURES.values()], [r for r in rows if any(r[1:])])
    leads = [
        [METHODS.get(method, method), *(Cell(_figure(repeats, f"{m}_over_{method}"), signed=True) for m in MEASURES)]
        for method in _compared(repeats)
    ]
    note = "The simulator's figure minus the other's, with a paired interval."
    yield Table(f"{name}: the simulator's lead", note, ["", *MEASURES.values()], leads)

    by_mode = {
        "With its advice": "responsiveness",
        METHODS["shuffled"]: "responsiveness_shuffled",
        METHODS["empty"]: "responsiveness_empty",
        METHODS["negated"]: "responsiveness_negated",
        "Advice that states the answer": "states_answer",
    }
    panels = [
        Panel(mode, {title: _figure(repeats, key, f"/{mode}") for title, key in by_mode.items()}, covers=(0, 1))
        for mode in modes_of(without_split(repeats[0].metrics))
    ]
    note = "Where R is no higher than with another mistake's advice, the simulator is not using what the tutor said."
    yield dots(f"{name}: R by mode of guidance", note, panels, same_scale=True)
    yield from _by_student(name, repeats)


def _by_student(name: str, repeats: Sequence[StoredRun]) -> Iterator[Block | None]:
    own = [row for run in repeats for row in run.rows if row["method"] == OWN]

    def mean(student: str, guided: bool) -> float | None:
        rows = (row for row in own if row["student"] == student and (row["mode"] is not None) == guided)
        return student_mean((row, row["score"]) for row in rows).get("mean")

    points = {student: (mean(student, False), mean(student, True)) for student in sorted({r["student"] for r in own})}
    yield scatter(f"{name}: each student", "Students go by pseudonyms.", points, F_AXIS, R_AXIS)
    rows = [[student, *point] for student, point in points.items()]
    yield Table(f"{name}: each student's figures", "", ["", "F", "R"], rows, folded=True)
