"""Played moves beside the engine's."""

from collections.abc import Sequence
from dataclasses import dataclass

import chess

from swim.domains.chess.engine import Line, Stockfish, centipawn_loss

BEST_MOVES = 3
LONGEST_STREAK = 3


@dataclass(frozen=True)
class Judgement:
    """A move that was played, and the engine's best ones in order."""

    fen: str
    played: Line
    best: tuple[Line, ...]

    @property
    def loss(self) -> int:
        return centipawn_loss(self.best[0], self.played)

    @property
    def board(self) -> chess.Board:
        return chess.Board(self.fen)

    @property
    def target(self) -> chess.Move:
        return chess.Move.from_uci(self.best[0].move)


def best_moves(engine: Stockfish, fens: Sequence[str]) -> list[str]:
    return [lines[0].move for lines in engine.best(fens, BEST_MOVES)]


def judge(engine: Stockfish, moves: Sequence[tuple[str, str]]) -> list[Judgement]:
    """Each move is given as its FEN and UCI. One that is not among the best gets a search of its own."""
    best = engine.best([fen for fen, _ in moves], BEST_MOVES)
    lines = {(fen, line.move): line for (fen, _), some in zip(moves, best, strict=True) for line in some}
    others = [move for move in moves if move not in lines]
    lines.update(zip(others, engine.score(others) if others else [], strict=True))
    return [Judgement(move[0], lines[move], tuple(some)) for move, some in zip(moves, best, strict=True)]


def streaks(engine: Stockfish, games: Sequence[Sequence[str]]) -> list[tuple[int, int]]:
    """After each list of moves: how many best moves in a row the side to move has just made, and its opponent."""
    runs = []
    for moves in games:
        board, recent = chess.Board(), []
        for ply, move in enumerate(moves):
            if ply >= len(moves) - 2 * LONGEST_STREAK:
                recent.append((board.fen(), move))
            board.push(chess.Move.from_uci(move))
        runs += [recent[-2::-2], recent[::-2]]
    lengths = [0] * len(runs)
    for length in range(LONGEST_STREAK):
        unbroken = [i for i, run in enumerate(runs) if lengths[i] == length < len(run)]
        for i, best in zip(unbroken, best_moves(engine, [runs[i][length][0] for i in unbroken]), strict=True):
            lengths[i] += best == runs[i][length][1]
    return list(zip(lengths[::2], lengths[1::2], strict=True))
