"""From PGN files to records, once for all the stages that a command plans."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from swim.core.episode import Episode
from swim.domains.chess.pgn import pgn_files
from swim.domains.chess.picking import Tally, pick_games
from swim.domains.chess.positions import Played, read_player
from swim.students.pseudonyms import pseudonym

Reading = tuple[list[Episode], dict[tuple[str, bool], Played], Tally]
"""The records, each side of a game by its id and colour, and what became of every game."""


@dataclass(frozen=True)
class Request:
    """The `count` players with the most games, and those whose pseudonyms are `wanted`."""

    path: Path
    count: int
    wanted: frozenset[str]
    min_games: int
    max_games: int
    moves_per_game: int | None
    seed: int


def read_players(request: Request) -> Reading:
    files = pgn_files(request.path)
    return _read(request, tuple((file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in files))


@lru_cache(maxsize=1)
def _read(request: Request, _versions: object) -> Reading:
    def named(player: str) -> bool:
        return bool(request.wanted) and any(pseudonym(player, keyed) in request.wanted for keyed in (True, False))

    games, tally = pick_games(request.path, request.count, request.min_games, request.max_games, named)
    records: list[Episode] = []
    sides: dict[tuple[str, bool], Played] = {}
    for player, own in games.items():
        moves, played = read_player(player, own, request.moves_per_game, request.seed)
        records += moves
        sides |= {(side.game.id, side.color): side for side in played}
    return records, sides, tally
