"""What a tutor's message claims, checked against the board. Only the forms of words below are recognised."""

import re
from collections.abc import Iterator
from random import Random

import chess

from swim.domains.chess.moves import after, states_move, victim
from swim.domains.chess.prompts import UCI

FAULTS = ("wrong_square", "wrong_piece", "wrong_color", "hallucinated_piece", "wrong_capture", "illegal_move")
PIECES = chess.PIECE_NAMES[1:]
OWNER = r"(?:(?P<owner>your opponent's|the opponent's|your|their|enemy|white(?:'s)?|black(?:'s)?) )?"
PIECE = f"(?P<piece>{'|'.join(map(str, PIECES))})"
PLACED = (
    re.compile(rf"\b{OWNER}{PIECE} (?:on|at|from) (?P<square>[a-h][1-8])\b"),
    re.compile(rf"\b{OWNER}(?P<square>[a-h][1-8])[ -]{PIECE}\b"),
)
CAPTURE = re.compile(rf"\b(?P<at_once>opponent (?:can |now )*)?(?:take|capture|win)s? (?:(?:the|a) )?{OWNER}{PIECE}\b")
TRIES = 200


def false_claims(text: str, board: chess.Board, played: chess.Move) -> list[str]:
    """The kinds of false claim in a message about a played move. A claim may hold before that move or after it."""
    text, boards = _plain(text), (board, after(board, played))
    found = {_misplaced(claim, boards) for form in PLACED for claim in form.finditer(text)}
    if not all(_can_capture(claim, boards) for claim in CAPTURE.finditer(text)):
        found.add("wrong_capture")
    if not _reachable(text, boards):
        found.add("illegal_move")
    return [fault for fault in FAULTS if fault in found]


def names_a_move(text: str, board: chess.Board, played: chess.Move) -> bool:
    """Whether it names any move that the student could make instead: the second best would give as much away."""
    lower = text.lower()
    moves = (m for m in board.legal_moves if chess.square_name(m.to_square) in lower or board.is_castling(m))
    return any(move != played and states_move(text, board, move) for move in moves)


def corrupted(text: str, board: chess.Board, played: chess.Move, fault: str, rng: Random) -> str | None:
    """A true message with one claim changed so that it has this fault alone, or None if it makes no such claim."""
    changes = _changes(text, fault, rng)
    return next((changed for changed in changes if false_claims(changed, board, played) == [fault]), None)


def _plain(text: str) -> str:
    return text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def _colours(claim: re.Match[str], student: chess.Color) -> list[chess.Color]:
    if not (owner := claim["owner"]):
        return list(chess.COLORS)
    if owner.startswith(("white", "black")):
        return [owner.startswith("white")]
    return [student if owner == "your" else not student]


def _misplaced(claim: re.Match[str], boards: tuple[chess.Board, ...]) -> str | None:
    square, kind = chess.parse_square(claim["square"]), chess.PIECE_NAMES.index(claim["piece"])
    colours = _colours(claim, boards[0].turn)
    there = [piece for board in boards if (piece := board.piece_at(square))]
    if any(piece.piece_type == kind and piece.color in colours for piece in there):
        return None
    if there:
        return "wrong_color" if any(piece.piece_type == kind for piece in there) else "wrong_piece"
    return "wrong_square" if any(boards[0].pieces(kind, colour) for colour in colours) else "hallucinated_piece"


def _can_capture(claim: re.Match[str], boards: tuple[chess.Board, ...]) -> bool:
    """What the opponent is said to take now must be there to take. Any other victim need only exist."""
    if claim["at_once"]:
        return any(victim(boards[1], reply) == claim["piece"] for reply in boards[1].legal_moves)
    kind = chess.PIECE_NAMES.index(claim["piece"])
    return any(board.pieces(kind, colour) for board in boards for colour in _colours(claim, boards[0].turn))


def _reachable(text: str, boards: tuple[chess.Board, ...]) -> bool:
    """Each move continues the line so far, or starts a new one before or after the played move."""
    line = boards[0]
    for named in UCI.finditer(text):
        uci = "".join(named.groups())
        options = ((board, move) for board in (line, *boards) for move in board.legal_moves)
        if not (step := next((pair for pair in options if pair[1].uci().startswith(uci)), None)):
            return False
        line = after(*step)
    return True


def _changes(text: str, fault: str, rng: Random) -> Iterator[str]:
    forms = {"illegal_move": (UCI,), "wrong_capture": (CAPTURE,)}.get(fault, PLACED)
    claims = [claim for form in forms for claim in form.finditer(_plain(text))]
    for _ in range(TRIES if claims else 0):
        claim, changed = rng.choice(claims), text
        words: dict[str | int, str] = {"piece": str(rng.choice(PIECES))}
        if fault == "illegal_move":
            words = {2: rng.choice(chess.SQUARE_NAMES)}
        elif fault != "wrong_capture":
            words["square"] = rng.choice(chess.SQUARE_NAMES)
        for group in sorted(words, key=claim.start, reverse=True):
            changed = changed[: claim.start(group)] + words[group] + changed[claim.end(group) :]
        yield changed
