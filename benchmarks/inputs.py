"""Made-up data of any size, in the plain formats that users bring. Each writer returns its file."""

import csv
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path
from random import Random

import chess
import chess.pgn

from swim.tables.writing import write_table

FIRST_DAY = datetime(2025, 1, 1)


def sentences() -> list[str]:
    with (files("swim.domains.essays") / "practice" / "essays.csv").open(encoding="utf-8") as table:
        return [f"{part.strip()}." for row in csv.DictReader(table) for part in row["text"].split(".") if part.strip()]


def _table(path: Path, columns: str, rows: Iterable[Sequence[object]]) -> Path:
    write_table(path, columns.split(), rows)
    return path


def essays(folder: Path, count: int) -> Path:
    rng, pool, rows = Random(0), sentences(), []
    for number in range(count):
        level = rng.randint(1, 4)
        text = " ".join(rng.sample(pool, 4 * level + rng.randint(0, 4)))
        rows.append((number, f"topic {number % 3}", text, level, min(4, level + rng.randint(0, 1))))
    return _table(folder / "essays.csv", "id task essay ideas conventions", rows)


def writings(folder: Path, count: int) -> Path:
    """Ten for each learner."""
    rng, pool, rows = Random(0), sentences(), []
    for number in range(count):
        words = " ".join(rng.sample(pool, 10)).split()
        typed = [word[:-1] if len(word) > 3 and rng.random() < 0.1 else word for word in words]
        rows.append((f"learner {number // 10}", number % 10, f"Topic {number % 10}", " ".join(typed), " ".join(words)))
    return _table(folder / "writings.csv", "learner time topic essay corrected", rows)


def answers(folder: Path, count: int) -> Path:
    """Fifty for each student."""
    rng, rows = Random(0), []
    for number in range(count):
        a, b = rng.randint(2, 20), rng.randint(2, 20)
        typed = a * b + rng.choice((0, 0, 0, 1, -a, b))
        rows.append((f"student {number // 50}", number % 50, f"What is {a} times {b}?", typed, a * b))
    return _table(folder / "answers.csv", "student time problem answer key", rows)


def games(folder: Path, count: int) -> Path:
    """Random moves, and a hundred games for each player."""
    rng, players = Random(0), [f"player{number}" for number in range(count // 50)]
    with (path := folder / "games.pgn").open("w") as file:
        for number in range(count):
            board, start = chess.Board(), FIRST_DAY + timedelta(hours=number)
            while board.ply() < 40 and (moves := list(board.legal_moves)):
                board.push(rng.choice(moves))
            game, (white, black) = chess.pgn.Game.from_board(board), rng.sample(players, 2)
            game.headers.update(White=white, Black=black, Result="1-0", Date=f"{start:%Y.%m.%d}", UTCTime=f"{start:%X}")
            print(game, end="\n\n", file=file)
    return path
