"""A real mistake, as the occasion for one message of a tutor."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import chess

from swim.core.episode import Episode, Turn
from swim.domains.chess.engine import Line, Stockfish
from swim.domains.chess.judging import BEST_MOVES
from swim.domains.chess.moves import legal_moves
from swim.domains.chess.positions import position_of
from swim.domains.chess.prompts import REQUEST

LARGEST_GAIN = 1500


@dataclass(frozen=True, kw_only=True)
class Mistake(Episode):
    """The player has moved, and `text` is a message in the style `mode`. The prompt names it if `tagged`."""

    lines: tuple[Line, ...] = field(repr=False)
    """Every legal move, best first."""
    tagged: bool = True

    @property
    def target(self) -> str:
        return self.lines[0].move

    @property
    def board(self) -> chess.Board:
        return chess.Board(self.problem)

    @property
    def played(self) -> Line:
        return self.line(self.answer)

    def line(self, move: str) -> Line:
        return next(line for line in self.lines if line.move == move)

    def gain(self, move: str) -> int:
        """The centipawns that a legal move wins back. A mate counts as 15 pawns."""
        return max(-LARGEST_GAIN, min(LARGEST_GAIN, self.line(move).cp - self.played.cp))

    def content(self) -> object:
        return position_of(self.problem)

    def dump(self) -> dict[str, Any]:
        return super().dump() | {
            "centipawns": {line.move: line.cp for line in self.lines},
            "labels": self.scores,
            "guidance": self.text,
        }

    def whole(self) -> dict[str, Any]:
        whole = super().whole() | self.pick("lines", "tagged") | {"guidance": self.text}
        return {name: value for name, value in whole.items() if name not in ("centipawns", "labels")}


def scored(records: Sequence[Episode], engine: Stockfish) -> list[Mistake]:
    """The records as episodes, with each legal move searched on its own."""
    lines = iter(engine.score([(record.problem, move) for record in records for move in legal_moves(record.problem)]))
    episodes = []
    for record in records:
        ranked = tuple(sorted((next(lines) for _ in legal_moves(record.problem)), key=lambda line: -line.cp))
        episode = Mistake(**vars(replace(record, turns=(Turn("student", record.answer),), text="")), lines=ranked)
        details = record.details | {"played": episode.played, "best": ranked[:BEST_MOVES]}
        position = position_of(record.problem)
        episodes.append(replace(episode, task=position, request=REQUEST, details=details))
    return episodes
