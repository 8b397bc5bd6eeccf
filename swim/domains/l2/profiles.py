"""What the model is told about a learner, from their earlier essays alone."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from swim.core.episode import Episode

KINDS_SHOWN = 5
PAIRS_SHOWN = 2
LONGEST_PAIR_SIDE = 30
ESSAYS_SHOWN = 3
OPENING_CHARACTERS = 200
NO_HISTORY = "This is the learner's first essay."


def short_profile(earlier: Sequence[Episode]) -> str:
    """One line, for small models and CPUs."""
    if not earlier:
        return NO_HISTORY
    per_100_words = 100 * _kinds(earlier).total() / max(1, sum(map(_words, earlier)))
    mostly = ", ".join(kind for kind, _ in _kinds(earlier).most_common(3))
    return f"Errors per 100 words: {per_100_words:.0f}." + (f" Mostly: {mostly}." if mostly else "")


def full_profile(earlier: Sequence[Episode], upcoming: Episode | None) -> str:
    """StudentSim's. Before guidance it has examples of each kind of error, and the essays closest to the task."""
    if not earlier:
        return NO_HISTORY
    guided = upcoming if upcoming and upcoming.guided else None
    numbered = [record for record in earlier if record.details["level"].isdecimal()]
    highest = max(numbered, key=lambda record: int(record.details["level"]), default=earlier[-1]).details
    grades = [grade for record in earlier if (grade := record.details["grade"]) and grade > 0]
    facts = {
        "Learner": earlier[-1].student,
        "Nationality": earlier[-1].details["nationality"],
        "Level reached": highest["level"],
        "CEFR band": highest["band"],
        "Essays so far": str(len(earlier)),
        "Mean words": f"{fmean(map(_words, earlier)):.0f}",
        "Mean grade": f"{fmean(grades):.1f}" if grades else "",
    }
    lines = [f"{label}: {value}" for label, value in facts.items() if value]
    if kinds := _kinds(earlier).most_common(KINDS_SHOWN):
        lines.append("Frequent errors:")
        lines += [f"- {kind}: {count}{_pairs(earlier, kind) if guided else ''}" for kind, count in kinds]
    shown = _closest(earlier, guided) if guided else earlier
    return "\n".join([*lines, "Earlier essays:", *map(_opening, shown[-ESSAYS_SHOWN:])])


def _words(record: Episode) -> int:
    return len(record.answer.split())


def _kinds(records: Sequence[Episode]) -> Counter[str]:
    return Counter(kind for record in records for *_, kind in record.details["edits"])


def _pairs(records: Sequence[Episode], wanted: str) -> str:
    pairs = dict.fromkeys(
        f'"{record.answer[start:end]}" -> "{correction}"'
        for record in records
        for start, end, correction, kind in record.details["edits"]
        if kind == wanted and max(end - start, len(correction)) <= LONGEST_PAIR_SIDE
    )
    return f" ({', '.join(list(pairs)[:PAIRS_SHOWN])})" if pairs else ""


def _closest(earlier: Sequence[Episode], task: Episode) -> Sequence[Episode]:
    def is_near(record: Episode) -> bool:
        units = record.details["unit"], task.details["unit"]
        return all(unit.isdecimal() for unit in units) and abs(int(units[0]) - int(units[1])) <= 1

    same_topic = [record for record in earlier if record.problem == task.problem]
    same_level = [record for record in earlier if record.details["level"] == task.details["level"]]
    tiers = same_topic, list(filter(is_near, same_level)), same_level
    return next((tier for tier in tiers if len(tier) >= ESSAYS_SHOWN), earlier)


def _opening(record: Episode) -> str:
    grade = f" (grade {record.details['grade']:g})" if record.details["grade"] is not None else ""
    return f"- {record.problem}{grade}: {' '.join(record.answer[:OPENING_CHARACTERS].split())}"
