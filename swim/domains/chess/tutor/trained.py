"""Ask a finished tutor run for advice."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import torch

from swim.core.errors import UserError, name_some
from swim.core.hardware import default_device
from swim.core.runs import Manifest, require_model_dir
from swim.domains.chess.engine import Stockfish, standing_engine
from swim.domains.chess.prompts import ChessPrompter
from swim.domains.chess.tutor.data import STYLES
from swim.domains.chess.tutor.episodes import scored
from swim.domains.chess.tutor.prompts import TutorPrompter
from swim.lm.samplers.auto import AutoSampler
from swim.lm.stored import frozen_generator
from swim.lm.writer import Writer
from swim.students.records import Record


class ChessTutor:
    """The engine scores a new position for the prompt, as it did in training."""

    def __init__(self, writer: Writer, engine: Stockfish) -> None:
        self.writer = writer
        self.engine = engine

    @classmethod
    def load(
        cls, run: str | Path, device: torch.device | str | None = None, engine: Stockfish | None = None
    ) -> ChessTutor:
        manifest = Manifest.read(model_dir := require_model_dir(run))
        options = dict(manifest.settings.get("prompt", {}))
        if options.pop("kind", None) != TutorPrompter.kind:
            raise UserError(f"{run} holds no tutor. Name a run of tutor_sft.yaml or tutor_grpo.yaml.")
        lm = frozen_generator(model_dir, torch.device(device or default_device()))
        longest = manifest.settings["max_new_tokens"]
        return cls(
            Writer(lm, TutorPrompter(**options), manifest.rubric, AutoSampler(), longest), engine or standing_engine()
        )

    def advise(
        self, fen: str, move: str, style: str | None = "socratic", n: int = 1, temperature: float = 0.0, seed: int = 0
    ) -> list[str]:
        """`n` messages about a move, in UCI or algebraic notation. With no style, the prompt names none."""
        if style and style not in STYLES:
            raise UserError(f"There is no style {style!r}. The styles are {name_some(STYLES)}.")
        if n < 1 or temperature < 0:
            raise UserError("-n must be at least 1, and the temperature 0 or more.")
        mistake = ChessPrompter().pose(Record(student="", time=0, problem=fen, answer=move, target=""))
        episode = replace(scored([mistake], self.engine)[0], mode=style or "", tagged=bool(style))
        return [rollout.output.text for rollout in self.writer.write([episode], [seed], n, temperature)]
