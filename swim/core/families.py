"""The families of runs, and where the code of each is. A run names one of these, and never a class to import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    """Runs on one kind of data.

    Attributes:
        holds: What a trained model of the family is, for messages.
        agent: The class that loads such a model.
        report: The module whose `sections(runs, request)` reports on its runs.
        next_step: The command to try on such a model.
    """

    holds: str
    agent: str
    report: str
    next_step: str


FAMILIES = {
    "essays": Family(
        "a model that writes essays",
        "swim:Simulator",
        "swim.domains.essays.report.family",
        "swim simulate {run} --cohort -n 20 --out class.xlsx",
    ),
    "students": Family(
        "simulated students", "swim:StudentSimulator", "swim.students.report", "swim simulate {run} --problem TEXT"
    ),
    "tutor": Family(
        "a chess tutor", "swim:ChessTutor", "swim.domains.chess.tutor.report", "swim advise {run} --fen FEN --move MOVE"
    ),
}
PROMPTERS = {
    "essay": "swim:EssayPrompter",
    "students": "swim:Subject",
    "messages": "swim.students.messages:MessagesPrompter",
    "chess": "swim.domains.chess.prompts:ChessPrompter",
    "chess_tutor": "swim.domains.chess.tutor.prompts:TutorPrompter",
    "l2": "swim.domains.l2.prompts:L2Prompter",
    "math": "swim.domains.math.prompts:MathPrompter",
    "practice": "swim.domains.practice.subject:Practice",
}
"""By the `kind` in their layout."""
