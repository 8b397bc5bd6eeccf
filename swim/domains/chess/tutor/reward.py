"""The tutor's reward: what the student gains, if the message deserves the credit."""

from collections.abc import Sequence
from math import nan, tanh
from statistics import fmean
from typing import Literal, cast

import torch

from swim.core.data import SwimDataModule
from swim.core.episode import Turn
from swim.core.errors import UserError
from swim.core.records import Output
from swim.core.rewards import Reward
from swim.domains.chess.moves import legal_moves
from swim.domains.chess.tutor.gates import Gates, Ruling
from swim.domains.chess.tutor.mistakes import Mistake
from swim.domains.chess.tutor.players import Player, tutor_data
from swim.tutoring.env import Env

GAIN_SCALE = 500
SHUT_GATE_COST = 0.25


def heard(outputs: Sequence[Output]) -> list[Mistake]:
    """Each episode with the tutor's message as its guidance."""
    return [cast(Mistake, output.target).advised(output.text) for output in outputs]


def replies(student: Player, episodes: Sequence[Mistake]) -> list[Turn]:
    """The student's turn after each episode's guidance."""
    env = Env(student.prompter, student, episodes)
    return [episode.turns[-1] for episode in env.reset(range(len(episodes)))]


def guarded_reward(outcome: float, gate: float, ruling: Ruling) -> float:
    """Rises with the gate whatever the outcome. A message that the rules fault gets no more than a shut gate gives."""
    gate = 0.0 if ruling.false_claims or ruling.leaks else gate
    return min(outcome, outcome * gate) - SHUT_GATE_COST * (1 - gate)


class TutorReward(Reward):
    """tanh(centipawns gained / 500) by the student's revised move, gated by style and perception.

    Args:
        student: Who moves again. Null rewards the gates alone, as if every message had the best outcome.
        gates: The probes. Without them only the board rules gate.
        formula: `published` is outcome times gate, without the rules. It punishes a false message less than a true
            one when the student does worse, and charges the tutor for a student's illegal move.
    """

    bounds = (-1 - SHUT_GATE_COST, 1.0)

    def __init__(
        self,
        student: Player | None = None,
        gates: Gates | None = None,
        formula: Literal["guarded", "published"] = "guarded",
        weight: float = 1.0,
    ) -> None:
        super().__init__(weight)
        if not (student or gates):
            raise UserError("swim.TutorReward needs a student, gates or both.")
        self.student = student
        self.gates = gates
        self.formula = formula
        self.figures: dict[str, float] = {}

    def check(self) -> None:
        if self.student:
            self.student.check()

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        for part in (self.student, self.gates):
            if part:
                part.setup(tutor_data(data), device)

    def score(self, outputs: Sequence[Output]) -> list[float]:
        episodes = heard(outputs)
        outcomes, rulings = self._outcomes(episodes), [Ruling.on(episode) for episode in episodes]
        gates = [reading.gate for reading in self.gates.read(episodes)] if self.gates else [1.0] * len(episodes)
        self.figures = {
            "tutor/outcome": float(torch.tensor(outcomes).nanmean()),
            "tutor/gate": fmean(gates),
            "tutor/false_claims": fmean(bool(ruling.false_claims) for ruling in rulings),
            "tutor/leaks": fmean(ruling.leaks for ruling in rulings),
        }
        if self.formula == "published":
            return [outcome * gate for outcome, gate in zip(outcomes, gates, strict=True)]
        return list(map(guarded_reward, outcomes, gates, rulings))

    def statistics(self) -> dict[str, float]:
        return self.figures

    def _outcomes(self, episodes: Sequence[Mistake]) -> list[float]:
        def outcome(episode: Mistake, reply: Turn) -> float:
            if reply.text in legal_moves(episode.problem):
                return tanh(episode.gain(reply.text) / GAIN_SCALE)
            return -1.0 if not reply.fault and self.formula == "published" else nan

        return list(map(outcome, episodes, replies(self.student, episodes))) if self.student else [1.0] * len(episodes)
