"""What a tutor's held-out messages achieve, and whether they are true, in style and discreet."""

from collections.abc import Sequence
from typing import Any

import torch

from swim.core.data import SwimDataModule
from swim.core.records import Output
from swim.core.rewards import Evaluation, Evaluator
from swim.domains.chess.moves import legal_moves
from swim.domains.chess.tutor.data import STYLES
from swim.domains.chess.tutor.gates import Gates, Ruling
from swim.domains.chess.tutor.measures import summarise
from swim.domains.chess.tutor.mistakes import Mistake
from swim.domains.chess.tutor.players import Player, tutor_data
from swim.domains.chess.tutor.reward import heard, replies


class TutorEvaluator(Evaluator):
    """Checks messages by the board rules, and has each student move again with the message and without.

    Args:
        student: The student whose gain is the headline, as a rule the reward's.
        other_students: More, by name. One that was no part of the reward shows whether the gain carries over.
        gates: The probes, to measure the style.
    """

    def __init__(
        self,
        student: Player | None = None,
        other_students: dict[str, Player] | None = None,
        gates: Gates | None = None,
    ) -> None:
        self.students = ({"": student} if student else {}) | (other_students or {})
        self.gates = gates

    def check(self) -> None:
        for student in self.students.values():
            student.check()

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        for part in filter(None, (*self.students.values(), self.gates)):
            part.setup(tutor_data(data), device)

    def evaluate(self, outputs: Sequence[Output]) -> Evaluation:
        episodes = heard(outputs)
        rows = [_ruled(episode) for episode in episodes]
        if self.gates:
            for row, reading in zip(rows, self.gates.read(episodes), strict=True):
                row["style_read"] = reading.style
        silent = [episode.advised("") for episode in episodes]
        for name, student in self.students.items():
            moves = zip(rows, episodes, replies(student, episodes), replies(student, silent), strict=True)
            for row, episode, reply, unaided in moves:
                gain, unaided_gain = _gain(episode, reply.text), _gain(episode, unaided.text)
                move = None if reply.fault else reply.text
                row["students"][name] = {"move": move, "gain": gain, "unaided_gain": unaided_gain}
        return Evaluation(summarise(rows), rows)

    def showcase(self, rows: Sequence[dict[str, Any]]) -> str:
        """The first message in each style."""
        shown = {row["style"]: row for row in reversed(rows)}
        return "\n".join(f"{style}, after {r['played']} in {r['fen']}:\n  {r['text']}" for style, r in shown.items())


def _ruled(episode: Mistake) -> dict[str, Any]:
    ruling = Ruling.on(episode)
    return {
        "fen": episode.problem,
        "played": episode.answer,
        "best": episode.target,
        "style": episode.mode,
        "words": len(episode.guidance.split()),
        "false_claims": ruling.false_claims,
        "leaks": ruling.leaks if STYLES[episode.mode].withholds else None,
        "students": {},
    }


def _gain(episode: Mistake, move: str) -> int | None:
    return episode.gain(move) if move in legal_moves(episode.problem) else None
