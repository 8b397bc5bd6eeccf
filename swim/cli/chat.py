"""`swim chat`: play the tutor in a terminal."""

from math import isfinite
from pathlib import Path
from typing import Literal

from swim.cli.classroom import open_classroom
from swim.core.episode import as_choices
from swim.core.errors import UserError
from swim.tutoring.classroom import POOLED, Writers
from swim.tutoring.terminal import Chat


def chat(
    run: Path,
    *,
    student: str | None = None,
    profile: list[str] | None = None,
    task: str | None = None,
    problem: str | None = None,
    choices: str | None = None,
    temperature: float = 1.0,
    seed: int = 0,
    device: Literal["cpu", "cuda"] | None = None,
    prompter_class: type | None = None,
    scorer_class: type | None = None,
) -> None:
    """Play the tutor to a simulated student. Each line that you type or pipe in is one message.

    The line /new begins another conversation, /choices A|B|C sets the choices, and /quit or Ctrl-D ends the chat.

    Args:
        run: A finished run of students or of essay writers.
        student: A pseudonym, a name from the data, or pooled. By default, the run's first student.
        profile: An essay writer, such as ideas=4,conventions=1. By default, that of a real essay.
        task: The task that an essay writer writes on.
        problem: The first problem. By default, the first line.
        choices: The student chooses among these answers, given as A|B|C.
        temperature: 1 samples the student as they are; 0 gives the likeliest reply.
        seed: Another seed gives other replies.
        device: By default, a GPU if there is one.
        prompter_class: The MODULE.CLASS of the subject or prompter, if it is your own.
        scorer_class: The MODULE.CLASS of an essay run's verifier, if it is your own.
    """
    if not (isfinite(temperature) and temperature >= 0):
        raise UserError("--temperature must be 0 or more.")
    options = as_choices(choices or "")
    classroom = open_classroom(run, device, prompter_class, scorer_class)
    simulator, assignment = classroom.simulator, None
    if isinstance(classroom, Writers):
        if student or problem or choices:
            raise UserError(f"{run} writes essays. Give --profile and --task, not --student, --problem or --choices.")
        essay = simulator.episode(",".join(profile) if profile else None, task, seed)
        name, assignment = classroom.name(essay.task, essay.scores), essay.problem or essay.task
    elif profile or task:
        raise UserError(f"--profile and --task are for essay writers. Pick one of {run} with --student.")
    else:
        name = POOLED if student == POOLED else simulator.roster.find(student) if student else classroom.names[0]
    Chat(classroom, name, assignment, options, temperature, seed).run(problem)
