"""`swim trial`: find which of several tutors helps a simulated class more."""

import shlex
from pathlib import Path
from typing import Literal

from swim.core.errors import UserError


def trial(
    run: Path,
    *,
    tutor: list[str] | None = None,
    students: int = 60,
    problems: Path | None = None,
    turns: int = 3,
    seed: int = 0,
    run_dir: Path | None = None,
    real_text: bool = False,
    device: Literal["cpu", "cuda"] | None = None,
    prompter_class: type | None = None,
    scorer_class: type | None = None,
) -> None:
    """Find which of several tutors helps a simulated class more.

    The tutors `silent` and `tells` always take part. The same command resumes a trial that was interrupted.

    Args:
        run: A finished run of simulated students or essay writers.
        tutor: NAME=TUTOR, where TUTOR is a YAML file, MODULE:FUNCTION or a tutor's run. Repeatable.
        students: The lessons that each tutor gives. If the run has fewer students, each comes several times.
        problems: A table with problem and key, or of essay profiles. By default, they come from the run.
        turns: The most messages of a tutor in one lesson.
        seed: Another seed gives other lessons, and other luck.
        run_dir: The trial's folder. By default, one under runs/.
        real_text: Let an endpoint be sent answers in which a simulated student repeats a real one's words.
        device: By default, a GPU if there is one.
        prompter_class: The MODULE.CLASS of the subject or prompter, if it is your own.
        scorer_class: The MODULE.CLASS of the verifier, if it is your own.
    """
    tutors: dict[str, str] = {}
    for argument in tutor or ():
        name, _, source = argument.partition("=")
        if not source or name in tutors:
            raise UserError(f"--tutor {argument} needs a name of its own, as in --tutor mine=mine.yaml.")
        tutors[name] = source
    classes = {"prompter_class": prompter_class, "scorer_class": scorer_class}

    from swim.runs import trials

    result = trials.trial(
        run,
        tutors,
        students,
        problems=problems,
        turns=turns,
        seed=seed,
        run_dir=run_dir,
        real_text=real_text,
        device=device,
        **{name: own for name, own in classes.items() if own},
    )
    print(f"{result}\nTry next: swim report {shlex.quote(str(result.path))} --out report.html")
