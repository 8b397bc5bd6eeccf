"""A pool of Stockfish processes, with every result kept on disk."""

import shutil
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache, cached_property
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple, Self

import chess
import chess.engine
from joblib import cpu_count
from tqdm import tqdm

from swim.core.cache import Cache, user_cache
from swim.core.errors import UserError
from swim.core.paths import Location

MATE = 10_000
DECIDED = 1_000
INSTALL = (
    "Install it (`apt install stockfish`, `brew install stockfish` or https://stockfishchess.org/download), "
    "and put it on PATH or name it with --data.engine.path."
)

Query = tuple[str, str]
"""A FEN, and either the number of best moves wanted or the one move to search."""


class Line(NamedTuple):
    """A move, its worth in centipawns to the side that makes it, and the best reply if the search found one."""

    move: str
    cp: int
    reply: str | None


def centipawn_loss(best: Line, played: Line) -> int:
    """Scores count up to ten pawns either way, so that a slower win is no mistake."""
    high, low = (max(-DECIDED, min(DECIDED, line.cp)) for line in (best, played))
    return max(high - low, 0)


class Stockfish:
    """Scores moves. Processes start when first needed, and live until `close` or the end of a `with` block.

    Every search starts from an empty hash table on one thread, so its result depends only on the position, the depth
    and the engine's version. Those are the key of the cache.

    Args:
        depth: Plies to search.
        path: The program. By default `stockfish` on PATH or in /usr/games.
        workers: The most processes to run. By default one for each core.
        cache: The SQLite file of results. By default in the user's cache folder.
    """

    incidental = ("path", "workers", "cache")

    def __init__(
        self, depth: int = 12, path: str | None = None, workers: int | None = None, cache: Location | None = None
    ) -> None:
        if not 1 <= depth <= 40:
            raise UserError(f"--data.engine.depth must be from 1 to 40, not {depth}.")
        if workers is not None and workers < 1:
            raise UserError(f"--data.engine.workers must be at least 1, not {workers}.")
        self.depth = depth
        self.path = path
        self.workers = workers
        self.cache = cache
        self._idle: list[chess.engine.SimpleEngine] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @cached_property
    def name(self) -> str:
        """What the engine calls itself, version included."""
        if not self._idle:
            # Started from a pool's daemon thread, a process that was never closed cannot keep Python from exiting.
            with ThreadPool(1) as pool:
                self._idle.append(pool.apply(self._start))
        return self._idle[-1].id.get("name", "An unnamed engine")

    def at_depth(self, depth: int) -> Self:
        """The same processes and cache, searching to another depth."""
        other = copy(self)
        other.depth = depth
        return other

    def best(self, fens: Sequence[str], count: int) -> list[list[Line]]:
        """Up to `count` moves in each position, best first."""
        return self._lookup([(fen, str(count)) for fen in fens])

    def score(self, moves: Sequence[tuple[str, str]]) -> list[Line]:
        """Each legal move, given as its FEN and UCI, searched on its own."""
        return [lines[0] for lines in self._lookup(moves)]

    def _lookup(self, queries: Sequence[Query]) -> list[list[Line]]:
        kept = Cache(Path(self.cache or user_cache("stockfish")))
        return [[Line(*line) for line in lines] for lines in kept.through((self.name, self.depth), queries, self._all)]

    def _all(self, queries: list[Query]) -> Iterator[list[Line]]:
        with ThreadPool(self.workers or cpu_count()) as pool:
            searches = pool.imap(self._search, queries)
            yield from tqdm(searches, "Stockfish", len(queries), unit=" searches", delay=5, leave=False, disable=None)

    def _search(self, query: Query) -> list[Line]:
        fen, wanted = query
        try:
            process = self._idle.pop()
        except IndexError:
            process = self._start()
        try:
            # Clearing the default table of 16 MB takes longer than a shallow search.
            process.configure({"Hash": 1 if self.depth < 10 else 16})
            results = process.analyse(
                chess.Board(fen),
                chess.engine.Limit(depth=self.depth),
                multipv=int(wanted) if wanted.isdigit() else 1,
                root_moves=None if wanted.isdigit() else [chess.Move.from_uci(wanted)],
                game=object(),  # a new game clears the hash table
                info=chess.engine.INFO_SCORE | chess.engine.INFO_PV,
            )
        except chess.engine.EngineError as error:
            process.close()
            raise UserError(f"Stockfish stopped at the position {fen}: {error}. Finished searches are kept.") from error
        self._idle.append(process)
        return [_line(result) for result in results if result.get("pv")]

    def _start(self) -> chess.engine.SimpleEngine:
        program = shutil.which(self.path or "stockfish") or (not self.path and shutil.which("/usr/games/stockfish"))
        if not program:
            where = f"{self.path} is not a program" if self.path else "Stockfish is neither on PATH nor in /usr/games"
            raise UserError(f"{where}. {INSTALL}")
        try:
            process = chess.engine.SimpleEngine.popen_uci(program, timeout=60)
        except (chess.engine.EngineError, OSError) as error:
            raise UserError(f"{program} does not answer as Stockfish does. {INSTALL}") from error
        return process


@cache
def standing_engine() -> Stockfish:
    """For questions that come one at a time. Starting Stockfish takes far longer than such a search."""
    return Stockfish(workers=1)


def _line(result: chess.engine.InfoDict) -> Line:
    move, *rest = result["pv"]
    return Line(move.uci(), result["score"].relative.score(mate_score=MATE), rest[0].uci() if rest else None)
