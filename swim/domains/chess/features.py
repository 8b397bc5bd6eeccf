"""What makes each legal move likely to be played, for the knowledge model."""

from collections.abc import Mapping, Sequence
from math import log1p
from typing import Any, Protocol

import chess

from swim.domains.chess.engine import Line, Stockfish, centipawn_loss

DEPTHS = 1, 4
ALL_MOVES = 256
USUAL_RATING = 1800
WORTH = {chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9, chess.KING: 10}


class Position(Protocol):
    @property
    def problem(self) -> str:
        """A FEN."""

    @property
    def details(self) -> Mapping[str, Any]:
        """If known: the player's `rating`, and in `usual` how often they made each move here in earlier games."""


def move_features(engine: Stockfish, positions: Sequence[Position]) -> list[dict[str, dict[str, float]]]:
    """Those of each position's legal moves, by their UCI."""
    searches = [engine.at_depth(depth).best([p.problem for p in positions], ALL_MOVES) for depth in DEPTHS]
    return [_by_move(position, lines) for position, *lines in zip(positions, *searches, strict=True)]


def _by_move(position: Position, searches: Sequence[Sequence[Line]]) -> dict[str, dict[str, float]]:
    board, usual = chess.Board(position.problem), position.details.get("usual", {})
    strength = ((position.details.get("rating") or USUAL_RATING) - USUAL_RATING) / 500
    judged = [_engine_features(depth, lines, strength) for depth, lines in zip(DEPTHS, searches, strict=True)]
    moves = {}
    for move in list(board.legal_moves):
        features = _board_features(board, move)
        for by_move in judged:
            features |= by_move[move.uci()]
        if count := usual.get(move.uci()):
            features |= {"played before": 1, "times played": log1p(count), "share played": count / sum(usual.values())}
        moves[move.uci()] = features
    return moves


def _engine_features(depth: int, lines: Sequence[Line], strength: float) -> dict[str, dict[str, float]]:
    by_move = {}
    for rank, line in enumerate(lines):
        loss = centipawn_loss(lines[0], line)
        features = {"loss": loss / 300, "log loss": log1p(loss / 25), "log rank": log1p(rank), "best": rank == 0}
        features |= {f"{name} by strength": value * strength for name, value in features.items()}
        by_move[line.move] = {f"depth {depth} {name}": value for name, value in features.items()}
    return by_move


def _board_features(board: chess.Board, move: chess.Move) -> dict[str, float]:
    piece, side = board.piece_type_at(move.from_square) or chess.PAWN, board.turn
    start, end = (square if side else chess.square_mirror(square) for square in (move.from_square, move.to_square))
    stage = "opening" if board.fullmove_number <= 10 else "endgame" if board.occupied.bit_count() <= 14 else "middle"
    way = "back" if end // 8 < start // 8 else "forward" if end // 8 > start // 8 else "sideways"
    facts = {
        f"{piece} {way}": True,
        f"{piece} {way} in the {stage}": True,
        f"{piece} to {end}": True,
        f"{piece} from {start}": True,
        f"{piece} by {chess.square_distance(start, end)}": True,
        "captures": board.is_capture(move),
        f"captures {board.piece_type_at(move.to_square)}": board.is_capture(move),
        "captures after a capture or pawn move": board.is_capture(move) and not board.halfmove_clock,
        "castles": board.is_castling(move),
        f"promotes to {move.promotion}": bool(move.promotion),
        f"leaves a square that is {_safety(board, move.from_square, side)}": True,
    }
    threatened = _loose(board, side)
    board.push(move)
    facts |= {
        "checks": board.is_check(),
        "mates": board.is_checkmate(),
        f"lands on a square that is {_safety(board, move.to_square, side)}": True,
        "threatens": bool(_loose(board, not side) & board.attacks_mask(move.to_square)),
    }
    counts = {"pieces saved": threatened.bit_count() - _loose(board, side).bit_count()}
    counts["squares reached"] = board.attacks_mask(move.to_square).bit_count()
    board.pop()
    counts["squares reached"] -= board.attacks_mask(move.from_square).bit_count()
    return {name: 1.0 for name, holds in facts.items() if holds} | counts


def _safety(board: chess.Board, square: chess.Square, side: chess.Color) -> str:
    if not (attackers := board.attackers(not side, square)):
        return "safe"
    cheapest = min(WORTH[board.piece_type_at(attacker) or chess.PAWN] for attacker in attackers)
    if cheapest < WORTH[board.piece_type_at(square) or chess.PAWN]:
        return "attacked by less"
    return "defended" if board.is_attacked_by(side, square) else "undefended"


def _loose(board: chess.Board, side: chess.Color) -> chess.Bitboard:
    """The side's pieces that could be taken at a profit."""
    own = chess.scan_forward(board.occupied_co[side] & ~board.kings)
    return sum(1 << square for square in own if _safety(board, square, side) in ("attacked by less", "undefended"))
