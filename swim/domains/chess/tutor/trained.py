"""Ask a finished tutor run for advice."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from swim.core.agent import turn_seed
from swim.core.episode import Episode, Turn
from swim.core.errors import UserError, name_some
from swim.core.prompter import Prompter
from swim.domains.chess.engine import Stockfish, standing_engine
from swim.domains.chess.prompts import ChessPrompter
from swim.domains.chess.tutor.data import STYLES
from swim.domains.chess.tutor.mistakes import scored
from swim.lm.agents import TrainedAgent


class ChessTutor(TrainedAgent):
    """The engine scores a new position for the prompt, as it did in training."""

    family = "tutor"
    speaker = "tutor"
    style = "socratic"
    """For an episode whose `mode` names none."""

    def __init__(
        self, model_dir: Path, prompter: Prompter, device: torch.device, engine: Stockfish | None = None
    ) -> None:
        super().__init__(model_dir, prompter, device)
        self.engine = engine or standing_engine()

    def act(self, episodes: Sequence[Episode]) -> list[Turn]:
        """A message about each student's latest move."""
        latest = [replace(episode, turns=episode.turns[-1:], mode=episode.mode or self.style) for episode in episodes]
        return self.draw(scored(latest, self.engine), list(map(turn_seed, episodes)), self.temperature)

    def advise(
        self, fen: str, move: str, style: str | None = "socratic", n: int = 1, temperature: float = 0.0, seed: int = 0
    ) -> list[str]:
        """`n` messages about a move, in UCI or algebraic notation. With no style, the prompt names none."""
        if style and style not in STYLES:
            raise UserError(f"There is no style {style!r}. The styles are {name_some(STYLES)}.")
        if n < 1 or temperature < 0:
            raise UserError("-n must be at least 1, and the temperature 0 or more.")
        mistake = ChessPrompter().pose(Episode(problem=fen, text=move).corrected(""))
        episode = replace(scored([mistake], self.engine)[0], mode=style or "", tagged=bool(style))
        return [rollout.output.text for rollout in self.writer.write([episode], [seed], n, temperature)]
