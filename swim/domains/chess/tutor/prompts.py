"""How a mistake is put to the tutor: a picture of the board, and text."""

from dataclasses import asdict, dataclass
from importlib.util import find_spec
from io import BytesIO
from random import Random
from typing import Any, ClassVar

import chess
import chess.pgn
import chess.svg
from PIL import Image

from swim.core.episode import Episode
from swim.core.errors import UserError
from swim.core.hashing import derive_seed
from swim.core.prompter import Message, Picture, Prompter
from swim.core.rubric import Rubric
from swim.domains.chess.engine import Line
from swim.domains.chess.guidance import punishment
from swim.domains.chess.moves import mover, victim
from swim.domains.chess.tutor.mistakes import Mistake

WRONG, REVISED = "#cc000080", "#0072b2a0"


def board_svg(fen: str, played: str, revised: str | None = None, size: int | None = None) -> str:
    """From the side of the player to move, with an arrow for each move."""
    board = chess.Board(fen)
    moves = [(chess.Move.from_uci(move), colour) for move, colour in ((played, WRONG), (revised, REVISED)) if move]
    arrows = [chess.pgn.Arrow(move.from_square, move.to_square, color=colour) for move, colour in moves]
    return str(chess.svg.board(board, orientation=board.turn, arrows=arrows, size=size))


@dataclass(frozen=True)
class BoardPicture(Picture):
    fen: str
    played: str

    def draw(self) -> Image.Image:
        from resvg_py import svg_to_bytes

        png = svg_to_bytes(board_svg(self.fen, self.played, size=self.size), skip_system_fonts=True)
        return Image.open(BytesIO(bytes(png))).convert("RGB")


@dataclass
class TutorPrompter(Prompter):
    """The style comes last, so that a position's prompts share all the rest.

    Args:
        image_size: The picture's side in pixels. Null gives a text-only tutor.
        show_board: Also give the FEN and the pieces by square.
        moves: How many of the engine's best moves are listed, with their scores.
        shuffle: List them in a random order, and not best first.
    """

    kind: ClassVar[str] = "chess_tutor"
    image_size: int | None = 512
    show_board: bool = True
    moves: int = 10
    shuffle: bool = False

    def __post_init__(self) -> None:
        if self.moves < 0:
            raise UserError("--data.tutor_prompt.moves must be 0 or more.")
        if self.image_size and not find_spec("resvg_py"):
            raise UserError("Drawing the board needs an extra. In swim's folder, run: pip install '.[chess]'")

    def layout(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    def picture(self, target: Episode) -> Picture | None:
        assert isinstance(target, Mistake)
        return BoardPicture(self.image_size, target.problem, target.answer) if self.image_size else None

    def messages(self, target: Episode, rubric: Rubric) -> list[Message]:
        assert isinstance(target, Mistake)
        board, lines = target.board, list(target.lines[: self.moves])
        text = [board.fen(), *(_pieces(board, colour) for colour in chess.COLORS)] if self.show_board else []
        text.append(f"{chess.COLOR_NAMES[board.turn].title()} played {target.answer}")
        if lines:
            if self.shuffle:
                Random(derive_seed(target.task)).shuffle(lines)
            harm = punishment(board, target.played)
            text[-1] += f" {_pawns(target.played)}" + (f", and the opponent can {harm}" if harm else "")
            text += ["Options:", *(_option(board, line) for line in lines)]
        text.append(f"Coach the student: {target.mode}" if target.tagged else "Coach the student.")
        return [{"role": "user", "content": "\n".join(text)}]


def _pieces(board: chess.Board, colour: chess.Color) -> str:
    own = sorted((square, piece) for square, piece in board.piece_map().items() if piece.color == colour)
    listed = ", ".join(f"{chess.piece_name(piece.piece_type)} {chess.square_name(square)}" for square, piece in own)
    return f"{chess.COLOR_NAMES[colour].title()}: {listed}"


def _pawns(line: Line) -> str:
    return f"{line.cp / 100:+.1f}"


def _option(board: chess.Board, line: Line) -> str:
    move = chess.Move.from_uci(line.move)
    taken = f" takes {victim(board, move)}" if victim(board, move) else ""
    return f"{line.move} {mover(board, move)} on {line.move[:2]}{taken} {_pawns(line)}"
