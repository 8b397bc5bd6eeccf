"""Time picking players from a large PGN beside `chess.pgn.read_game` over it. The file is made from real games."""

import argparse
import re
import resource
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter

import chess.pgn

from swim.core.runs import write_json
from swim.domains.chess.pgn import pgn_files, raw_games
from swim.domains.chess.picking import pick_games

PLAYERS, MIN_GAMES, MAX_GAMES = 100, 20, 500
"""`LichessDataModule`'s defaults."""


def write_dump(source: Path, file: Path, count: int) -> None:
    """The source's games over and over, each at a new time and between new players, a few of whom play a lot."""
    rng, games = Random(0), [raw for pgn in pgn_files(source) for raw in raw_games(pgn, set())]
    with file.open("w", encoding="utf-8") as dump:
        for number, raw in enumerate(islice(cycle(games), count)):
            white, black = (f"player{int(count / 5 * rng.random() ** 1.5)}" for _ in range(2))
            day, second = divmod(number, 86400)
            clock = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
            tags = raw.tags | {
                "White": white,
                "Black": black,
                "UTCDate": f"2025.05.{day % 28 + 1:02}",
                "UTCTime": clock,
            }
            dump.writelines(f'[{name} "{value}"]\n' for name, value in tags.items())
            dump.write("\n" + re.sub(r"\n\s+", "\n", raw.movetext.strip()) + "\n\n")


def pick(file: Path) -> dict[str, float]:
    start = perf_counter()
    players, tally = pick_games(file, PLAYERS, MIN_GAMES, MAX_GAMES)
    seconds, peak = perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return {"seconds": seconds, "peak_gb": peak, "read": tally.read, "kept": tally.kept, "players": len(players)}


def read_every_game(file: Path, count: int) -> float:
    start = perf_counter()
    with file.open(encoding="utf-8") as stream:
        for _ in range(count):
            chess.pgn.read_game(stream)
    return perf_counter() - start


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="PGN to take the games from.")
    parser.add_argument("--json", type=Path, required=True)
    parser.add_argument("--games", type=int, default=500_000)
    parser.add_argument("--peer-games", type=int, help="Time the peer on so many, before and after swim, and scale.")
    options = parser.parse_args(argv)
    timed = min(options.peer_games or options.games, options.games)
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        fresh.submit(int).result()  # started now, its peak memory is not this process's
        write_dump(options.data, file := Path(folder, "dump.pgn"), options.games)
        peer = [read_every_game(file, timed)]
        ours = fresh.submit(pick, file).result()
        peer += [read_every_game(file, timed)] if timed < options.games else []
        size = file.stat().st_size
    speedup = min(peer) * options.games / timed / ours["seconds"]
    write_json(
        options.json, {"speedup": speedup, "bytes": size, "swim": ours, "peer": {"games": timed, "seconds": peer}}
    )
    print(f"{speedup:.1f}x as fast, in {ours['peak_gb']:.2f} GB")


if __name__ == "__main__":
    main()
