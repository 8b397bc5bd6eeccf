"""From one player's games to the moves that become records, each with what had happened before it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from random import Random
from typing import Any

import chess

from swim.core.episode import Episode
from swim.core.hashing import derive_seed
from swim.domains.chess.games import Game
from swim.domains.chess.moves import advance, mover, victim

OPENING_PLIES = 20
USUAL_MOVES = 5
RECENT_PLIES = 6


@dataclass
class Played:
    """One player's side of one game. `opening` holds that player's first positions and the move made in each."""

    game: Game
    color: chess.Color
    opening: list[tuple[str, str]] = field(default_factory=list)
    pieces: Counter[str] = field(default_factory=Counter)
    attacks: int = 0
    retreats: int = 0

    @property
    def rating(self) -> int | None:
        return self.game.ratings[self.color]

    @property
    def points(self) -> float:
        return self.game.white_points if self.color == chess.WHITE else 1 - self.game.white_points


class Repertoire:
    """How often a player has made each move in each opening position."""

    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)

    def learn(self, games: Iterable[Played]) -> "Repertoire":
        for played in games:
            for position, move in dict(played.opening).items():
                self.counts[position][move] += 1
        return self

    def usual(self, position: str) -> dict[str, int]:
        return dict(self.counts.get(position, Counter()).most_common(USUAL_MOVES))


def position_of(fen: str) -> str:
    """A FEN without its move counters."""
    return fen.rsplit(" ", 2)[0]


def read_player(
    player: str, games: Sequence[Game], moves_per_game: int | None, seed: int
) -> tuple[list[Episode], list[Played]]:
    """Records from games in order of time. A game's moves never inform those of a game that began with it."""
    records, sides, repertoire = [], [], Repertoire()
    for _, together in groupby(games, key=lambda game: game.time):
        latest = [Played(game, game.names[chess.WHITE] == player) for game in together]
        for played in latest:
            plies = range(played.color == chess.BLACK, len(played.game.moves), 2)
            rng = Random(derive_seed(seed, played.game.id, played.color))
            chosen = set(rng.sample(plies, min(moves_per_game or len(plies), len(plies))))
            for fen, move, details in _replay(played, chosen):
                details["usual"] = repertoire.usual(position_of(fen))
                records.append(Episode(student=player, time=played.game.time, problem=fen, text=move, details=details))
        repertoire.learn(latest)
        sides += latest
    return records, sides


def _replay(played: Played, chosen: set[int]) -> list[tuple[str, str, dict[str, Any]]]:
    """Fill in the game's counts, and return the chosen plies at which there was more than one legal move."""
    game, board, found = played.game, chess.Board(), []
    captures: list[str | None] = []
    for ply, uci in enumerate(game.moves):
        move = chess.Move.from_uci(uci)
        taken = victim(board, move)
        if board.turn == played.color:
            if ply < OPENING_PLIES:
                played.opening.append((position_of(board.fen()), uci))
            played.pieces[mover(board, move)] += 1
            played.attacks += bool(taken) or advance(board, move) > 0
            played.retreats += not taken and advance(board, move) < 0
            if ply in chosen and board.legal_moves.count() > 1:
                recent = captures[-RECENT_PLIES:][::-1]
                details = {
                    "game": game.id,
                    "ply": ply,
                    "rating": played.rating,
                    "opponent_rating": game.ratings[not played.color],
                    "speed": game.speed,
                    "lost": [piece for piece in recent[::2] if piece],
                    "gained": [piece for piece in recent[1::2] if piece],
                }
                found.append((board.fen(), uci, details))
        captures.append(taken)
        board.push(move)
    return found
