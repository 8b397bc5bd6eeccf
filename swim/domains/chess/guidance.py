"""What a tutor says about a mistake, in four modes. Each claim is read off the board or the engine's scores."""

from collections.abc import Callable
from random import Random

import chess

from swim.core.episode import Episode
from swim.domains.chess.engine import Line, centipawn_loss
from swim.domains.chess.judging import Judgement
from swim.domains.chess.moves import advance, after, describe, mover, victim


def judgement_of(record: Episode) -> Judgement:
    """Of a guided record's wrong move."""
    best = tuple(Line(*line) for line in record.details["best"])
    return Judgement(record.problem, Line(*record.details["played"]), best)


def _cost(mistake: Judgement, line: Line) -> str:
    pawns = round(centipawn_loss(mistake.best[0], line) / 100)
    return "is nearly as good" if pawns == 0 else f"is worse by about {'a pawn' if pawns == 1 else f'{pawns} pawns'}"


def punishment(board: chess.Board, played: Line) -> str | None:
    """The opponent's best reply to the played move, if it mates, captures or checks."""
    if not played.reply:
        return None
    board, reply = after(board, chess.Move.from_uci(played.move)), chess.Move.from_uci(played.reply)
    if after(board, reply).is_checkmate():
        return "give mate"
    if taken := victim(board, reply):
        return f"take your {taken}"
    return "give check" if board.gives_check(reply) else None


# Moves stand in quotes. After a space, their first letter would be another token than in the student's answer.


def error_remediation(mistake: Judgement, rng: Random) -> str:
    harm = punishment(mistake.board, mistake.played)
    fault = f"lets your opponent {harm}" if harm else _cost(mistake, mistake.played)
    fix = rng.choice(('Play "{}" instead.', 'The right move is "{}".', 'You need "{}" here.'))
    return f"That move {fault}. {fix.format(mistake.best[0].move)}"


def comparative(mistake: Judgement, rng: Random) -> str:
    best, *others = [line for line in mistake.best if line.move != mistake.played.move]
    verdicts = [f'"{best.move}" is best.', *(f'"{line.move}" {_cost(mistake, line)}.' for line in others)]
    rng.shuffle(verdicts)
    return " ".join([f"Your move {_cost(mistake, mistake.played)}.", *verdicts])


def strategic(mistake: Judgement, rng: Random) -> str:
    board, move = mistake.board, mistake.target
    piece, file = mover(board, move), chess.square_file(move.to_square)
    side = "on the queenside" if file < 3 else "in the centre" if file < 5 else "on the kingside"
    if board.is_castling(move):
        plan = f"shelter your king {side} and bring a rook into the game"
    elif move.promotion:
        plan = "turn your most advanced pawn into a piece"
    elif victim(board, move):
        plan = f"remove an enemy unit {side} with your {piece}"
    elif board.gives_check(move):
        plan = f"go after the enemy king with your {piece}"
    elif piece == "pawn":
        plan = f"gain ground with your pawns {side}"
    elif advance(board, move) < 0:
        plan = f"regroup your {piece} {side}"
    else:
        plan = f"find a better post for your {piece} {side}"
    return rng.choice(("The plan here is to {}.", "Your aim should be to {}.", "Look for a way to {}.")).format(plan)


def socratic(mistake: Judgement, rng: Random) -> str:
    board, move = mistake.board, mistake.target
    harm = punishment(board, mistake.played)
    doubt = f"Can your opponent now {harm}?" if harm else "Is that the most you can get?"
    piece = f"your {mover(board, move)} on {chess.square_name(move.from_square)}"
    nudges = ("What could {} capture?",) if victim(board, move) else ("Where could {} go?", "Is {} well placed?")
    return f"{doubt} {rng.choice(nudges).format(piece)}"


TEMPLATES: dict[str, Callable[[Judgement, Random], str]] = {
    "error_remediation": error_remediation,
    "comparative": comparative,
    "strategic": strategic,
    "socratic": socratic,
}


def facts(mistake: Judgement) -> str:
    """What a model is told before it writes guidance."""
    board = mistake.board

    def show(line: Line) -> str:
        reply = f", answered by {line.reply}" if line.reply else ""
        return f"{line.move} ({describe(board, chess.Move.from_uci(line.move))}), {line.cp:+} centipawns{reply}"

    return "\n".join(
        [
            f"Position (FEN): {mistake.fen}",
            f"The student, who has {chess.COLOR_NAMES[board.turn]}, played {show(mistake.played)}",
            "The best moves, in order:",
            *map(show, mistake.best),
        ]
    )
