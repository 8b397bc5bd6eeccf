"""Picks players and their latest games from PGN files of any size, and accounts for every other game."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from swim.core.errors import UserError
from swim.core.records import LeftOut
from swim.domains.chess.games import NOBODY, Game, identity, names, objection, play_through, time_of
from swim.domains.chess.pgn import RawGame, pgn_files, raw_games

LISTED = 200
"""Games that are named for each reason. The rest are only counted, or the list would grow with the file."""

OTHER_PLAYERS = "no chosen player takes part"
TOO_OLD = "older than the player's latest games"


@dataclass
class Tally:
    """What became of each game: `read` is `kept` plus all of `skipped`."""

    read: int = 0
    kept: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    listed: list[LeftOut] = field(default_factory=list)
    damaged: set[Path] = field(default_factory=set)

    def skip(self, raw: RawGame, reason: str) -> None:
        self.skipped[reason] += 1
        if self.skipped[reason] <= LISTED:
            self.listed.append(LeftOut(raw.where, reason))

    def left_out(self) -> list[LeftOut]:
        named = Counter(row.reason for row in self.listed)
        return self.listed + [LeftOut(f"{n:,} more games", reason) for reason, n in (self.skipped - named).items()]

    def notes(self) -> list[str]:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self.skipped.most_common())
        summary = f"{self.read:,} games read, {self.kept:,} kept, {self.skipped.total():,} left out"
        cut = [f"{file} is cut off. The games before the cut were read." for file in sorted(self.damaged)]
        return [f"{summary} ({reasons})." if reasons else f"{summary}.", *cut]


def pick_games(
    path: Path, count: int | None, min_games: int, max_games: int, named: Callable[[str], bool] = lambda _: False
) -> tuple[dict[str, list[Game]], Tally]:
    """The latest games, oldest first, of the `count` players with the most games and of those who are `named`.

    One pass over the tags counts games, and a second keeps the text of the chosen ones. Only those are played through.
    """
    files, tally = pgn_files(path), Tally()
    chosen = _choose(files, count, min_games, named)
    raws, latest = _latest(files, chosen, max_games, tally)
    games: dict[str, Game] = {}
    for key, raw in raws.items():
        if isinstance(game := play_through(raw), Game):
            games[key] = game
        else:
            tally.skip(raw, game)
    picked = {player: [games[key] for key in latest[player] if key in games] for player in chosen}
    picked = {player: own for player, own in picked.items() if len(own) >= min_games}
    kept = {game.id for own in picked.values() for game in own}
    tally.kept = len(kept)
    for key in games:
        if key not in kept:
            tally.skip(raws[key], "the player has too few games")
    if not tally.read:
        raise UserError(f'{path} holds no chess games. PGN has tags such as [White "name"], then the moves.')
    if not picked:
        raise UserError(f"Nobody in {path} has {min_games} usable games (--data.min_games). {' '.join(tally.notes())}")
    return picked, tally


def _stream(files: list[Path], damaged: set[Path], purpose: str) -> Iterator[RawGame]:
    games = (raw for file in files for raw in raw_games(file, damaged))
    yield from tqdm(games, purpose, unit=" games", delay=5, leave=False, disable=None)


def _choose(files: list[Path], count: int | None, min_games: int, named: Callable[[str], bool]) -> list[str]:
    played: Counter[str] = Counter()
    for raw in _stream(files, set(), "Counting games"):
        if not objection(raw):
            for name in names(raw):
                played[name] += 1
    eligible = [name for name, games in played.items() if games >= min_games and name not in NOBODY]
    eligible.sort(key=lambda name: (-played[name], name))
    return list(dict.fromkeys([*eligible[:count], *filter(named, eligible)]))


def _latest(
    files: list[Path], chosen: list[str], max_games: int, tally: Tally
) -> tuple[dict[str, RawGame], dict[str, list[str]]]:
    """The chosen players' latest games by identity, and each player's identities in order of time."""
    wanted, seen = set(chosen), set()
    heaps: dict[str, list[tuple[float, int, str, RawGame]]] = defaultdict(list)
    for raw in _stream(files, tally.damaged, "Reading games"):
        tally.read += 1
        if reason := objection(raw):
            tally.skip(raw, reason)
        elif not (players := wanted.intersection(names(raw))):
            tally.skipped[OTHER_PLAYERS] += 1
        elif (key := identity(raw)) in seen:
            tally.skip(raw, "a duplicate")
        else:
            seen.add(key)
            for player in players:
                push = heapq.heappush if len(heaps[player]) < max_games else heapq.heappushpop
                push(heaps[player], (time_of(raw) or 0.0, tally.read, key, raw))
    raws = {key: raw for player in chosen for *_, key, raw in heaps[player]}
    tally.skipped += Counter({TOO_OLD: len(seen) - len(raws)})
    return raws, {player: [key for *_, key, _ in sorted(heaps[player])] for player in chosen}
