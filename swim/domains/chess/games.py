"""Whether a game can be used, judged by its tags first and by its moves last."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import chess
import chess.pgn

from swim.core.hashing import digest
from swim.domains.chess.pgn import RawGame
from swim.students.times import clock_seconds

WHITE_POINTS = {"1-0": 1.0, "1/2-1/2": 0.5, "½-½": 0.5, "0-1": 0.0}
ENDINGS = (*WHITE_POINTS, "*")
STANDARD = {"standard", "chess", "normal", "from position", ""}
NOBODY = {"", "?", "anonymous", "nn"}
COMMENT = re.compile(r"\{[^}]*\}?|;.*")
DATE = re.compile(r"(?P<year>\d{4})(?:\D(?P<month>\d\d?)(?:\D(?P<day>\d\d?))?)?")
DAY_FIRST_DATE = re.compile(r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})")
ROUND = re.compile(r"(\d{1,3})(?:\.(\d{1,3}))?")
DATE_TAGS = ("UTCDate", "Date", "EndDate", "EventDate")
CLOCK_TAGS = {"UTCTime": "UTCDate", "StartTime": "Date", "Time": "Date", "EndTime": "EndDate"}
"""In order of preference, each with the tag that holds its day."""
SPEEDS = ((179, "bullet"), (479, "blitz"), (1499, "rapid"))


@dataclass(frozen=True, slots=True)
class Game:
    """`names` and `ratings` are indexed by colour, so Black's come first. `moves` are in UCI."""

    id: str
    time: float
    names: tuple[str, str]
    ratings: tuple[int | None, int | None]
    speed: str | None
    white_points: float
    moves: tuple[str, ...]


def objection(raw: RawGame) -> str | None:
    """Why the game is left out, as far as can be told without playing through it."""
    tags = raw.tags
    if not (ending := _ending(raw.movetext)):
        return "cut off before its result"
    if tags.get("Variant", "").lower() not in STANDARD:
        return "a variant"
    if tags.get("FEN", chess.STARTING_FEN) != chess.STARTING_FEN:
        return "not from the starting position"
    players = names(raw)
    titles = tags.get("WhiteTitle"), tags.get("BlackTitle")
    if "BOT" in titles or players[0].startswith("lichess ai") or players[1].startswith("lichess ai"):
        return "a bot plays"
    if ending == "*":
        return "unfinished"
    if raw.movetext.strip() == ending:
        return "no moves"
    if NOBODY.issuperset(players):
        return "no named player"
    if time_of(raw) is None:
        return "no date, as in 2025.05.31"
    return None


def names(raw: RawGame) -> tuple[str, str]:
    """Black and White, in lower case, which Lichess does not tell from upper."""
    return raw.tags.get("Black", "").strip().casefold(), raw.tags.get("White", "").strip().casefold()


def time_of(raw: RawGame) -> float | None:
    """When the game began, or else ended, in seconds. Without a time of day, its round orders it within its date."""
    for clock_tag, date_tag in CLOCK_TAGS.items():
        if (seconds := clock_seconds(raw.tags.get(clock_tag, ""))) is not None:
            day = _day(raw, date_tag, "Date", *DATE_TAGS)
            return None if day is None else day + seconds
    day, found = _day(raw, *DATE_TAGS), ROUND.match(raw.tags.get("Round", ""))
    return day + int(found[1]) + int(found[2] or 0) / 1000 if found and day is not None else day


def identity(raw: RawGame) -> str:
    """The same for copies of a game, with or without clocks. Exports often have no game id."""
    if clock_seconds(raw.tags.get("UTCTime", "")) is not None:
        return digest(names(raw), time_of(raw), "")
    return digest(names(raw), _day(raw, *DATE_TAGS), re.sub(r"\d+\.+|[\s?!]", "", COMMENT.sub("", raw.movetext)))


def play_through(raw: RawGame) -> Game | str:
    """The game with its main line, or the reason for leaving it out."""
    without_blank_lines = re.sub(r"\n\s+", "\n", raw.movetext.strip())
    try:
        moves = chess.pgn.read_game(io.StringIO(without_blank_lines), Visitor=_MainLine)
    except ValueError:
        return "an illegal move"
    if not moves:
        return "no moves"
    black, white = (raw.tags.get(f"{side}Elo", "") for side in ("Black", "White"))
    return Game(
        id=identity(raw),
        time=time_of(raw) or 0.0,
        names=names(raw),
        ratings=(_rating(black), _rating(white)),
        speed=_speed(raw.tags.get("TimeControl", "")),
        white_points=WHITE_POINTS[_ending(raw.movetext)],
        moves=tuple(moves),
    )


class _MainLine(chess.pgn.BaseVisitor[list[str]]):
    def __init__(self) -> None:
        self.moves: list[str] = []

    def begin_variation(self) -> chess.pgn.SkipType:
        return chess.pgn.SKIP

    def visit_move(self, board: chess.Board, move: chess.Move) -> None:
        if not move:
            raise chess.IllegalMoveError("a pass")
        self.moves.append(move.uci())

    def result(self) -> list[str]:
        return self.moves


def _day(raw: RawGame, *tags: str) -> float | None:
    """From the first of the tags that has a year. An unknown month or day counts as the first."""
    for tag in tags:
        if found := DATE.match(date := raw.tags.get(tag, "")) or DAY_FIRST_DATE.match(date):
            with suppress(ValueError):
                day = datetime(int(found["year"]), int(found["month"] or 1), int(found["day"] or 1), tzinfo=UTC)
                return day.timestamp()
    return None


def _ending(movetext: str) -> str:
    """The result that closes the move text, or nothing."""
    text = movetext.rstrip()
    if not text.endswith(ENDINGS) or text.rfind("{") > text.rfind("}"):
        text = COMMENT.sub("", text).rstrip()
    return next((ending for ending in ENDINGS if text.endswith(ending)), "")


def _rating(text: str) -> int | None:
    return int(text) or None if re.fullmatch(r"[0-9]{1,4}", text) else None


def _speed(time_control: str) -> str | None:
    """Lichess's classes, by the seconds that a player has for 40 moves."""
    if time_control == "-":
        return "correspondence"
    if not (found := re.fullmatch(r"([0-9]{1,9})(?:\+([0-9]{1,9}))?", time_control)):
        return None
    seconds = int(found[1]) + 40 * int(found[2] or 0)
    return next((name for limit, name in SPEEDS if seconds <= limit), "classical")
