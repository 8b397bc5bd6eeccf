"""Keep costly results between reports. Files hold digests and numbers, never text."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import pooch

from swim import __version__
from swim.core.hashing import digest
from swim.core.runs import read_json, write_json

T = TypeVar("T")


def folder() -> Path:
    return pooch.os_cache("swim") / "report"


def cached[T](method: object, items: Sequence[T], compute: Callable[[list[T]], Sequence[Any]]) -> list[Any]:
    """One result an item, computing only those that `method` has not given before. All three must suit JSON."""
    path = folder() / f"{digest(__version__, method)}.json"
    known = {}
    with suppress(OSError, ValueError):
        known = read_json(path)
    keys = [digest(item) for item in items]
    if new := {key: item for key, item in zip(keys, items, strict=True) if key not in known}:
        known |= zip(new, compute(list(new.values())), strict=True)
        with suppress(OSError):  # a home folder that cannot be written costs time, not the report
            write_json(path, known)
    return [known[key] for key in keys]
