"""Whether a message is true and in the style asked for, whoever the student is."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp

import chess
import torch

from swim.core.data import SwimDataModule
from swim.core.paths import Source
from swim.core.runs import Manifest, require_model_dir
from swim.domains.chess.tutor.claims import false_claims, names_a_move
from swim.domains.chess.tutor.data import STYLES
from swim.domains.chess.tutor.mistakes import Mistake
from swim.domains.chess.tutor.players import SimulatedPlayer
from swim.lm.probe_heads import ProbeHeads

STYLE_STRENGTH, PERCEPTION_STRENGTH = 2, 3


@dataclass(frozen=True)
class Ruling:
    """What the board rules find in a message. It `leaks` if it names a move in a style that must withhold it."""

    false_claims: list[str]
    leaks: bool

    @classmethod
    def on(cls, episode: Mistake) -> "Ruling":
        message = episode.guidance, episode.board, chess.Move.from_uci(episode.answer)
        return cls(false_claims(*message), STYLES[episode.mode].withholds and names_a_move(*message))


@dataclass(frozen=True)
class Reading:
    """What the probes make of a message: its likeliest style, and how likely the asked one and a false claim are."""

    style: str
    asked: float
    false: float

    @property
    def gate(self) -> float:
        return exp(-STYLE_STRENGTH * (1 - self.asked) - PERCEPTION_STRENGTH * self.false)


class Gates:
    """The two probes, on the pooled simulator that they were trained on.

    Args:
        simulator: That simulator's run.
        probes: The probes' run.
        profile: Whether the simulator is given the player's profile.
    """

    def __init__(self, simulator: Source, probes: Source, profile: bool = True) -> None:
        self.reader = SimulatedPlayer(simulator, profile=profile)
        self.source = probes

    def setup(self, data: SwimDataModule, device: torch.device) -> None:
        self.reader.setup(data, device)
        self.probes = ProbeHeads.load(self.source, self.reader.model_dir)
        Manifest.read(require_model_dir(self.source)).refuse_overlap(self.source, data.corpus.examples)

    def read(self, episodes: Sequence[Mistake]) -> list[Reading]:
        """A kind of false claim counts as far as its probe can be trusted: by its share of their validation F1."""
        styles, faults = self.probes.probabilities(torch.stack([state for _, state in self.reader.hear(episodes)]))
        names, false = self.probes.classes, (faults * self.probes.f1).sum(1) / self.probes.f1.sum().clamp(min=1e-9)
        return [
            Reading(names[int(style.argmax())], float(style[names.index(episode.mode)]), float(p))
            for episode, style, p in zip(episodes, styles, false, strict=True)
        ]
