"""A trial as a run: several tutors teach the same simulated students, and the folder keeps what happened."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from tqdm import tqdm

from swim.core.agent import Agent
from swim.core.episode import Episode
from swim.core.errors import Remark, UserError, name_some
from swim.core.hashing import digest
from swim.core.runs import PRIVATE, Row, Run, find_model_dir, read_mapping, write_json, write_text
from swim.runs.cohorts import Cohort
from swim.runs.entrants import Entrant, Tutor, describe, enter, model_dir_of
from swim.runs.identity import Identity, flatten
from swim.runs.loading import load
from swim.runs.reopening import RUNS, stored_identity, write_identity
from swim.tutoring.env import Env
from swim.tutoring.evidence import Evidence
from swim.tutoring.journal import Journal, Recorded
from swim.tutoring.lessons import PROBLEMS_TRIED, answers_in, open_lessons, teach
from swim.tutoring.outcomes import FAMILY, lesson_row, results_table, summarise


@dataclass(frozen=True)
class Trial:
    """A finished trial: its folder, its metrics.json, and a row for each tutor and lesson. It prints as a table."""

    path: Path
    metrics: dict[str, float] = field(repr=False)
    rows: list[Row] = field(repr=False)

    def __str__(self) -> str:
        return f"{results_table(self.metrics)}\nRun: {self.path}"


def trial(
    simulator: Agent | str | Path,
    tutors: Mapping[str, Tutor],
    students: int = 60,
    *,
    problems: str | Path | Sequence[Episode] | None = None,
    turns: int = 3,
    seed: int = 0,
    run_dir: str | Path | None = None,
    real_text: bool = False,
    device: str | None = None,
    **classes: type,
) -> Trial:
    """Find which tutor helps a simulated class more. The tutors `silent` and `tells` always take part.

    Args:
        simulator: A run of students or essay writers, what `swim.load` gives for one, or any agent with a `subject`.
        tutors: By name: a function from a `Conversation` to a message, an `Agent`, a tutor's run or a YAML file.
        students: The lessons that each tutor gives. If the run has fewer students, each comes several times.
        problems: A table or episodes. By default the run's held-out problems, or the scores of its training essays.
        turns: The most messages of a tutor in one lesson.
        seed: Another seed gives other lessons, and other luck.
        run_dir: The trial's folder, from which it resumes. By default, one under runs/.
        real_text: Let an endpoint be sent answers in which a simulated student repeats a real one's words.
        device: `cpu` or `cuda`, for the runs that are given as folders.
        classes: `prompter_class` or `scorer_class`, as for `swim.load`.
    """
    if students < 1 or turns < 1:
        raise UserError("A trial needs --students and --turns of at least 1.")
    entrants, cohort = enter(tutors, device), _cohort(simulator, device, classes)
    episodes = cohort.problems(problems, students, seed)
    classroom = {
        "simulator": describe(cohort.simulator, cohort.model_dir),
        "problems": digest([vars(episode) for episode in episodes]),
        "students": students,
        "seed": seed,
    }
    settings = classroom | {"turns": turns, "tutors": {e.name: e.description for e in entrants}}
    run = Run(Path(run_dir).expanduser().resolve()) if run_dir else _unfinished(digest(classroom, list(tutors)))
    with _claimed(run, settings):
        journal = Journal(run.path / PRIVATE / "turns.jsonl")
        env = Env(cohort.subject, Recorded(cohort.simulator, "student", digest(classroom), journal), episodes)
        opened = open_lessons(env, students, seed)
        _check_attendance(len(opened), students)
        rows, public = [], {}
        for entrant in tqdm(entrants, "Teaching", leave=False, unit="tutor", disable=None):
            tutor = entrant.recorded(
                journal, run.path / PRIVATE / "replies", lambda t: not real_text and cohort.quotes(t)
            )
            for lesson in teach(env, tutor, opened, turns):
                rows.append(row := lesson_row(entrant.name, lesson, cohort.subject))
                public[id(row)] = _public_row(row, lesson.episode, entrant, cohort)
            _check_faults(entrant.name, [row["fault"] for row in rows[-len(opened) :]], run)
        metrics = summarise(rows) | {f"{entrant.name}/retries": journal.retries[entrant.key] for entrant in entrants}
        run.write_predictions(rows, lambda row: public[id(row)])
        (evidence := Evidence.of(cohort.family, cohort.model_dir)).write(run.path)
        write_json(run.metrics, metrics)
    if evidence.caution:
        warnings.warn(evidence.caution, Remark, stacklevel=2)
    return Trial(run.path, metrics, rows)


def _cohort(simulator: Agent | str | Path, device: str | None, classes: dict[str, type]) -> Cohort:
    if isinstance(simulator, str | Path):
        cohort = Cohort(load(simulator, device, **classes), find_model_dir(simulator))
    else:
        cohort = Cohort(simulator, model_dir_of(simulator))
    if not isinstance(cohort.simulator, Agent) or getattr(cohort.simulator, "speaker", "student") != "student":
        kind = type(cohort.simulator).__name__
        raise UserError(f"A trial needs simulated students or essay writers, and not a {kind}.")
    if cohort.family == "essays" and getattr(cohort.subject, "verifier", None) is None:
        raise UserError(
            "A trial grades essays with a verifier, and this run was trained without swim.ProfileAlignment."
        )
    return cohort


def _unfinished(name: str) -> Run:
    """A finished trial is taken up again only if it is named: its tutors may have changed in ways that do not show."""
    runs = (Run(RUNS.resolve() / f"trial{f'-{number}' * (number > 1)}-{name[:8]}") for number in count(1))
    return next(run for run in runs if not run.finished)


@contextmanager
def _claimed(run: Run, settings: dict[str, Any]) -> Iterator[None]:
    """Until a trial is finished its settings may change, say to mend a tutor. Turns that still apply are used again."""
    run.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(run.path / ".lock").acquire(timeout=2)
    except Timeout:
        raise UserError(f"Another process is writing to {run.path}. Wait, or choose another --run_dir.") from None
    with lock:
        identity, stored = Identity(flatten(settings)), stored_identity(run)
        is_trial = stored and read_mapping(run.identity).get("family") == FAMILY
        if not is_trial and any(path.exists() for path in (run.identity, run.config, run.metrics, run.predictions)):
            raise UserError(f"{run.path} holds files that a trial would overwrite. Choose another --run_dir.")
        if stored and run.finished and (changed := stored.differences(identity)):
            raise UserError(f"{run.path} holds a trial that differs in {name_some(changed)}. Choose another --run_dir.")
        if stored:
            warnings.warn(f"Going on with {run.path}. No turn that it holds is asked for again.", Remark, stacklevel=1)
        write_identity(run, identity, FAMILY)
        write_text(run.config, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))
        yield


def _check_attendance(lessons: int, wanted: int) -> None:
    cause = f"the student made no mistake in {PROBLEMS_TRIED} problems, or gave no answer"
    if not lessons:
        raise UserError(f"There is nothing to tutor: in every lesson {cause}. Give harder ones as --problems.")
    if lessons < wanted:
        warnings.warn(f"{wanted - lessons} of {wanted} lessons did not take place: {cause}.", Remark, stacklevel=3)


def _check_faults(tutor: str, faults: list[str], run: Run) -> None:
    causes = name_some((f"{n} {cause}" for cause, n in Counter(filter(None, faults)).most_common()), 3)
    if all(faults):
        raise UserError(f"Every lesson of {tutor} failed: {causes}.")
    if causes:
        remedy = f"To try them again, repeat this with --run_dir {run.path}."
        warnings.warn(f"These lessons of {tutor} are left out: {causes}. {remedy}", Remark, stacklevel=3)


def _public_row(row: Row, episode: Episode, entrant: Entrant, cohort: Cohort) -> Row:
    """A tutor may repeat anything that it was shown, and an endpoint's error may too."""
    shown = answers_in(episode) + [episode.profile] * entrant.sees_profile
    if all(map(cohort.is_public, shown)):
        return row
    return row | dict.fromkeys(("problem", "key", "transcript")) | {"fault": row["fault"].partition(":")[0]}
