"""Costly results, kept on disk between commands."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from swim.core.errors import UserError
from swim.core.hashing import digest


def user_cache(name: str) -> Path:
    return user_cache_path("swim") / f"{name}.sqlite"


class UnusableCache(UserError):
    """Its file is damaged, or cannot be written."""


@dataclass(frozen=True)
class Cache:
    """JSON values in a SQLite file that processes may share. What was asked is kept only as a digest."""

    file: Path

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        """The values of those keys that have one."""
        with self._opened() as database:
            select = "SELECT value FROM results WHERE key = ?"
            return {key: json.loads(value) for key in keys for (value,) in database.execute(select, (key,))}

    def put(self, values: dict[str, Any]) -> None:
        with self._opened() as database:
            rows = [(key, json.dumps(value)) for key, value in values.items()]
            database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)

    def through[T](
        self, method: object, items: Sequence[T], compute: Callable[[list[T]], Iterable[Any]], every: int = 512
    ) -> list[Any]:
        """One result an item, computing only those that `method` has not given before. `every` so many are kept."""
        keys = [digest(method, item) for item in items]
        known = self.get(keys)
        if new := {key: item for key, item in zip(keys, items, strict=True) if key not in known}:
            for some in batched(zip(new, compute(list(new.values())), strict=True), every):
                self.put(dict(some))
                known.update(some)
        return [known[key] for key in keys]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS results (key PRIMARY KEY, value) WITHOUT ROWID")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise UnusableCache(
                f"The cache {self.file} cannot be used: {error}. Delete it, or name another."
            ) from error
