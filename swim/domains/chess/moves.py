"""Moves in words: what one does on the board, and whether a text gives it away."""

import re

import chess


def legal_moves(fen: str) -> tuple[str, ...]:
    """In UCI and in alphabetical order. Each promotion is a move of its own."""
    return tuple(sorted(move.uci() for move in chess.Board(fen).legal_moves))


def mover(board: chess.Board, move: chess.Move) -> str:
    return chess.piece_name(board.piece_type_at(move.from_square) or chess.PAWN)


def victim(board: chess.Board, move: chess.Move) -> str | None:
    """The kind of piece that the move captures."""
    return chess.piece_name(board.piece_type_at(move.to_square) or chess.PAWN) if board.is_capture(move) else None


def advance(board: chess.Board, move: chess.Move) -> int:
    """Ranks gained towards the opponent."""
    ranks = chess.square_rank(move.to_square) - chess.square_rank(move.from_square)
    return ranks if board.turn == chess.WHITE else -ranks


def after(board: chess.Board, move: chess.Move) -> chess.Board:
    following = board.copy(stack=False)
    following.push(move)
    return following


def describe(board: chess.Board, move: chess.Move) -> str:
    """A few words, such as "knight takes pawn check". None of them is a square."""
    words = ["castles" if board.is_castling(move) else mover(board, move)]
    if taken := victim(board, move):
        words += ["takes", taken]
    elif advance(board, move) < 0:
        words.append("back")
    elif words[0] in ("knight", "bishop") and chess.square_rank(move.from_square) in (0, 7):
        words.append("develops")
    if board.is_attacked_by(not board.turn, move.from_square):
        words.append("escapes")
    if not taken and after(board, move).is_attacked_by(not board.turn, move.to_square):
        words.append("exposed")
    if board.gives_check(move):
        words.append("mate" if after(board, move).is_checkmate() else "check")
    return " ".join(words)


def states_move(text: str, board: chess.Board, move: chess.Move) -> bool:
    """Whether the text names the move: in UCI, in algebraic notation, or by its piece and destination in a sentence."""
    origin, target = chess.square_name(move.from_square), chess.square_name(move.to_square)
    piece = mover(board, move)
    promotion = f"(?:=?{chess.piece_symbol(move.promotion)})?" if move.promotion else ""
    forms = [rf"\b[kqrbn]?{origin}\s*(?:[-x–→>]+|to|takes(?: on)?)?\s*{target}{promotion}\b(?!=)"]  # noqa: RUF001
    if board.is_castling(move):
        forms += [r"\bcastl(?:e|es|ing)\b", r"\b[o0]-[o0]\b"]
    elif piece != "pawn":
        letter = chess.piece_symbol(chess.PIECE_NAMES.index(piece)).upper()
        forms.append(rf"\b(?-i:{letter})(?:{origin[0]}|{origin[1]})?x?{target}\b")
    elif board.is_capture(move):
        forms.append(rf"\b(?-i:{origin[0]})x{target}{promotion}\b(?!=)")
    else:
        forms.append(rf"(?<!\bon )(?<!-)\b{target}{promotion}\b(?![-=]|\s(?:square|to)\b)")
    if re.search("|".join(forms), text, re.IGNORECASE):
        return True
    sentences = re.split(r"[.!?\n]", text.lower())
    return any(re.search(rf"\b{target}\b", s) and re.search(rf"\b(?:{piece}s?|{origin})\b", s) for s in sentences)
