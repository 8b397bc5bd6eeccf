"""A player in a few lines, from games and moves that came earlier."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from swim.domains.chess.judging import Judgement
from swim.domains.chess.positions import Played

RECENT_GAMES = 50
RECENT_MOVES = 100
NEWCOMER = "No earlier games."
RESULTS = {1.0: "win", 0.5: "draw", 0.0: "loss"}
ATTACKING, CAUTIOUS = 0.78, 0.72


def latest_rating(games: Sequence[Played]) -> int | None:
    return next((played.rating for played in reversed(games) if played.rating), None)


def brief_profile(games: Sequence[Played]) -> str:
    """Coarse enough that most of a player's records share it, so that it is computed once."""
    if not games:
        return NEWCOMER
    rating = latest_rating(games)
    return f"Rating: {round(rating, -2) if rating else 'unknown'}"


def full_profile(games: Sequence[Played], moves: Sequence[Judgement]) -> str:
    if not games:
        return NEWCOMER
    pieces = sum((played.pieces for played in games), Counter[str]())
    attacks = sum(played.attacks for played in games) / pieces.total()
    retreats = sum(played.retreats for played in games) / pieces.total()
    lines = {
        "Rating": latest_rating(games) or "unknown",
        "Games won": f"{fmean(played.points == 1 for played in games):.1%}",
        "Best moves found": f"{fmean(move.played.move == move.best[0].move for move in moves):.0%}",
        "Centipawns lost a move": f"{fmean(move.loss for move in moves):.0f}",
        "Style": "attacking" if attacks >= ATTACKING else "cautious" if attacks < CAUTIOUS else "balanced",
        "Captures and advances": f"{attacks:.0%}",
        "Retreats": f"{retreats:.0%}",
        "Pieces moved": ", ".join(f"{piece} {count / pieces.total():.0%}" for piece, count in sorted(pieces.items())),
        "Latest results": ", ".join(RESULTS[played.points] for played in games[-3:]),
    }
    return "\n".join(f"{label}: {value}" for label, value in lines.items())
