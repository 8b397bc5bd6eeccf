"""How a position is put to the model, and how a move is read from a reply."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any, ClassVar, Literal

import chess

from swim.core.episode import Episode, Turn
from swim.core.errors import UserError, name_some
from swim.core.hashing import derive_seed
from swim.core.subject import Mode, Subject
from swim.domains.chess.engine import Line, Stockfish, centipawn_loss, standing_engine
from swim.domains.chess.features import move_features
from swim.domains.chess.guidance import TEMPLATES, facts, judgement_of
from swim.domains.chess.judging import LONGEST_STREAK, judge
from swim.domains.chess.maia import likely_moves
from swim.domains.chess.moves import describe, legal_moves, states_move
from swim.domains.chess.positions import position_of

UCI = re.compile(r"\b([a-h][1-8])[-x]?([a-h][1-8])=?([qrbn]?)\b")
REQUEST = "Move again."
WORST_LOSS = 500
BRIEF_USUAL_MOVES = 2
VERDICTS = {25: "best", 75: "fair", 150: "weak"}
"""For a candidate that loses fewer than so many centipawns."""


class ChessPrompter(Subject):
    """The profile, the position, the player's usual moves in it and an optional hint. The reply is a legal move.

    Args:
        detail: `full` has StudentSim's statistics of the player and the game. `brief` has the rating alone.
        show_fen: Whether the position is shown. Without it, the model knows the board only through the hint, the
            usual moves and the moves that are legal.
        hint: Candidate moves from Stockfish or Maia-2. Stockfish's are left out of guided records, where the first
            would be the target.
        hint_moves: How many candidates.
        hint_depth: Plies that Stockfish searches for them.
    """

    kind = "chess"
    role = "Play chess as this player would. Reply with one move in UCI."
    modes: ClassVar[dict[str, Mode]] = {
        "error_remediation": Mode("Say what is wrong with the move, then give the best one in UCI.", withholds=False),
        "comparative": Mode("Weigh the move against the best alternatives, naming them in UCI.", withholds=False),
        "strategic": Mode("Describe the plan behind the best move. Name neither it nor its square.", withholds=True),
        "socratic": Mode("Ask one or two questions that lead to the best move without naming it.", withholds=True),
    }
    negations = ('Do not play "{}".', 'The right move is not "{}".', 'You should avoid "{}" here.')

    def __init__(
        self,
        detail: Literal["brief", "full"] = "full",
        show_fen: bool = True,
        hint: Literal["none", "engine", "maia2"] = "none",
        hint_moves: int = 3,
        hint_depth: int = 6,
    ) -> None:
        super().__init__()
        for option, value in {"hint_moves": hint_moves, "hint_depth": hint_depth}.items():
            if not 1 <= value <= 40:
                raise UserError(f"--data.prompt.{option} must be from 1 to 40, not {value}.")
        if hint == "none" and not show_fen:
            raise UserError("Without a hint the model needs the position. Add --data.prompt.show_fen true.")
        self.detail = detail
        self.show_fen = show_fen
        self.hint = hint
        self.hint_moves = hint_moves
        self.hint_depth = hint_depth
        self.engine: Stockfish | None = None
        """That of the data, while there is any."""

    def layout(self) -> dict[str, Any]:
        names = ("kind", "detail", "show_fen", "hint", "hint_moves", "hint_depth")
        return {name: getattr(self, name) for name in names}

    def question(self, record: Episode) -> str:
        """Each move begins a line, so that its tokens are those of the reply."""
        board, details = chess.Board(record.problem), record.details
        lines = _game_so_far(details) if self.detail == "full" else []
        if self.show_fen:
            lines += [record.problem, f"{chess.COLOR_NAMES[board.turn].title()} to move."]
        if usual := list(details.get("usual", {}).items()):
            shown = usual[:BRIEF_USUAL_MOVES] if self.detail == "brief" else usual
            lines += ["Played here before:", *(f"{move} {count} times" for move, count in shown)]
        if hint := details.get("hint"):
            lines += ["Candidates:", *(f"{move} {words}" for move, words in hint.items())]
        return "\n".join(lines)

    def hinted(self, records: Sequence[Episode], engine: Stockfish) -> list[Episode]:
        """The records with their candidates, each of which has a few words or its probability beside it."""
        places = [i for i, r in enumerate(records) if self.hint == "maia2" or (self.hint == "engine" and not r.guided)]
        hints = dict(zip(places, self._hints([records[i] for i in places], engine), strict=True)) if places else {}
        return [replace(r, details=r.details | {"hint": hints[i]}) if i in hints else r for i, r in enumerate(records)]

    def _hints(self, records: Sequence[Episode], engine: Stockfish) -> list[dict[str, str]]:
        if self.hint == "maia2":
            return [{move: f"{p:.0%}" for move, p in some.items()} for some in likely_moves(records, self.hint_moves)]
        fens = [record.problem for record in records]
        return [
            {line.move: _candidate(chess.Board(fen), line, lines[0]) for line in lines}
            for fen, lines in zip(fens, engine.at_depth(self.hint_depth).best(fens, self.hint_moves), strict=True)
        ]

    def options(self, record: Episode) -> tuple[str, ...]:
        return legal_moves(record.problem)

    def outcome(self, record: Episode) -> bool:
        """The engine's view of a move is among its features."""
        return False

    def features(self, records: Sequence[Episode]) -> list[list[dict[str, float]]]:
        found = move_features(self.engine or standing_engine(), records)
        return [[by_move[move] for move in self.options(r)] for r, by_move in zip(records, found, strict=True)]

    def normalise(self, text: str) -> str:
        text = text.rpartition("</think>")[2].strip().lower()
        return "".join(move.groups()) if (move := UCI.search(text)) else text

    def answer_in(self, record: Episode, reply: str) -> str:
        """A model that writes freely, or a user, may name the move in algebraic notation."""
        reply, board = super().answer_in(record, reply), chess.Board(record.problem)
        for spelling in (reply.strip(" .!?*`\"'"), self.normalise(reply)):
            with suppress(ValueError):
                return board.parse_san(spelling).uci()
        return self.normalise(reply)

    def grade(self, record: Episode, answer: str) -> float:
        """1 for the engine's move, down to 0 for one that loses five pawns or is illegal."""
        if (move := self.answer_in(record, answer)) not in legal_moves(record.problem):
            return 0.0
        (judgement,) = judge(standing_engine(), [(record.problem, move)])
        return 1 - min(judgement.loss / WORST_LOSS, 1)

    def is_wrong(self, record: Episode) -> bool:
        return record.key is not None and not self.same(record.answer, record.key)

    def advise(self, record: Episode) -> str:
        return TEMPLATES[record.mode](judgement_of(record), Random(derive_seed(record.id)))

    def facts(self, record: Episode) -> str:
        return facts(judgement_of(record))

    def states_target(self, record: Episode) -> bool:
        return states_move(record.guidance, chess.Board(record.problem), chess.Move.from_uci(str(record.target)))

    def pose(self, record: Episode) -> Episode:
        fen = _playable(record.problem)
        usual = record.details.get("repertoire", {}).get(position_of(fen), {})
        record = replace(record, problem=fen, details={"usual": usual, "rating": record.details.get("rating")})
        if record.guided:
            if (move := self.answer_in(record, record.answer)) not in (legal := legal_moves(fen)):
                raise UserError(f"{record.answer!r} is not legal in {fen}. The legal moves are {name_some(legal)}.")
            record = replace(record, turns=(Turn("student", move), *record.turns[1:]), request=REQUEST)
        return self.hinted([record], standing_engine())[0]


def _candidate(board: chess.Board, line: Line, best: Line) -> str:
    verdict = next((word for loss, word in VERDICTS.items() if centipawn_loss(best, line) < loss), "bad")
    return f"{verdict} {describe(board, chess.Move.from_uci(line.move))}"


def _game_so_far(details: dict[str, Any]) -> list[str]:
    if "streaks" not in details:
        return []
    own, other = (f"{n} or more" if n == LONGEST_STREAK else n for n in details["streaks"])
    gained, lost = (", ".join(details[side]) or "nothing" for side in ("gained", "lost"))
    return [f"Best moves in a row: {own}. The opponent's: {other}.", f"Just won: {gained}. Just lost: {lost}."]


def _playable(text: str) -> str:
    try:
        board = chess.Board(text.strip())
    except ValueError as error:
        raise UserError(f"A chess problem is a FEN, such as {chess.STARTING_FEN!r}: {error}.") from error
    if not board.is_valid():
        raise UserError(f"{text!r} cannot arise in chess: {str(board.status().name).lower().replace('_', ' ')}.")
    if not any(board.legal_moves):
        raise UserError(f"The game is over in {text!r}. Give a position with a legal move.")
    return board.fen()
