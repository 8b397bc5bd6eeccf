"""Keep costly results between reports. The file holds digests and numbers, never text."""

from collections.abc import Callable, Sequence
from typing import Any

from swim import __version__
from swim.core.cache import Cache, UnusableCache, user_cache


def cached[T](method: object, items: Sequence[T], compute: Callable[[list[T]], Sequence[Any]]) -> list[Any]:
    """One result an item, computing only those that `method` has not given before. All three must suit JSON."""
    try:
        return Cache(user_cache("report")).through((__version__, method), items, compute)
    except UnusableCache:  # a home folder that cannot be written costs time, not the report
        return list(compute(list(items)))
