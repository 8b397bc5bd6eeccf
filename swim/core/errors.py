"""Mistakes that the user can put right."""

from collections.abc import Iterable


class UserError(Exception):
    """Names the file, row or option and the remedy. The command line prints it without a traceback."""


class Remark(UserWarning):
    """Something that the user should know about a result."""


def name_some(items: Iterable[object], limit: int = 8) -> str:
    """List the first few items and count the rest."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
