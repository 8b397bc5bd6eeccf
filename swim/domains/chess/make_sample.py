"""Writes the bundled sample: `python -m swim.domains.chess.make_sample`. It takes about a minute."""

import gzip
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import exp
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import chess
import chess.pgn

from swim.core.paths import Location
from swim.domains.chess.data import SAMPLE
from swim.domains.chess.engine import Line, Stockfish

GAMES = 180
LONGEST_GAME = 90
CANDIDATES = 6
HOPELESS = 700
FIRST_DAY = datetime(2025, 1, 1, 12)


@dataclass(frozen=True)
class Player:
    """Chooses among the engine's moves at `depth`. A move is e times rarer for each `slack` centipawns it loses."""

    name: str
    rating: int
    depth: int
    slack: int
    favourite: chess.PieceType
    habits: str
    """Opening moves, for White and for Black, of which the first that is legal is usually played."""

    def choose(self, board: chess.Board, lines: list[Line], rng: Random) -> chess.Move:
        habits = [move for move in map(chess.Move.from_uci, self.habits.split()) if board.is_legal(move)]
        if habits and board.fullmove_number <= 3 and rng.random() < 0.9:
            return habits[0]
        moves = [chess.Move.from_uci(line.move) for line in lines]
        liking = [3 if board.piece_type_at(move.from_square) == self.favourite else 1 for move in moves]
        weights = [like * exp((line.cp - lines[0].cp) / self.slack) for like, line in zip(liking, lines, strict=True)]
        return rng.choices(moves, weights)[0]


PLAYERS = (
    Player("synthetic-1", 900, 1, 200, chess.QUEEN, "e2e4 d1h5 f1c4 e7e5 d8f6 f8c5"),
    Player("synthetic-2", 1100, 1, 140, chess.PAWN, "f2f4 e2e3 b2b3 d7d5 c7c6 e7e6"),
    Player("synthetic-3", 1300, 2, 100, chess.KNIGHT, "g1f3 b1c3 d2d4 g8f6 b8c6 d7d6"),
    Player("synthetic-4", 1500, 3, 70, chess.BISHOP, "d2d4 c1f4 e2e3 g7g6 f8g7 d7d6"),
    Player("synthetic-5", 1700, 4, 45, chess.ROOK, "c2c4 g2g3 f1g2 c7c5 d7d6 g8f6"),
    Player("synthetic-6", 1900, 5, 25, chess.PAWN, "e2e4 g1f3 d2d4 e7e6 d7d5 c7c5"),
)


def play(white: Player, black: Player, start: datetime, engine: Stockfish, rng: Random) -> chess.pgn.Game:
    """A player resigns a hopeless position, and a game that drags on is drawn."""
    board, result = chess.Board(), "1/2-1/2"
    while board.ply() < LONGEST_GAME and not board.is_game_over():
        player = white if board.turn else black
        [lines] = engine.at_depth(player.depth).best([board.fen()], CANDIDATES)
        if lines[0].cp < -HOPELESS:
            result = "0-1" if board.turn else "1-0"
            break
        board.push(player.choose(board, lines, rng))
    game = chess.pgn.Game.from_board(board)
    game.headers.update(
        Event="Synthetic game, played by Stockfish",
        Date=f"{start:%Y.%m.%d}",
        White=white.name,
        Black=black.name,
        Result=board.result() if board.is_game_over() else result,
        UTCDate=f"{start:%Y.%m.%d}",
        UTCTime=f"{start:%H:%M:%S}",
        WhiteElo=str(white.rating),
        BlackElo=str(black.rating),
        TimeControl="600+0",
    )
    return game


def write_sample(file: Path, count: int) -> None:
    rng = Random(0)
    pairs = [(white, black) for white in PLAYERS for black in PLAYERS if white != black]
    with TemporaryDirectory() as folder, Stockfish(workers=1, cache=Location(Path(folder) / "cache")) as engine:
        games = [play(*pairs[i * 7 % len(pairs)], FIRST_DAY + timedelta(days=i), engine, rng) for i in range(count)]
    file.write_bytes(gzip.compress("".join(f"{game}\n\n" for game in games).encode(), mtime=0))


if __name__ == "__main__":
    write_sample(SAMPLE, GAMES)
