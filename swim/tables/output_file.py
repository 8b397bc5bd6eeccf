"""The check on a table that a command is asked to write."""

from pathlib import Path

from swim.core.errors import UserError
from swim.tables.writing import check_writable


def check_output(path: str | Path, overwrite: bool, source: str | Path | None = None) -> None:
    """Refuse to replace a file unasked, and the `source` table even if asked."""
    check_writable(path)
    if Path(path).exists():
        if source and Path(source).exists() and Path(path).samefile(source):
            raise UserError(f"{path} is the table being read, which is never replaced. Name another --out file.")
        if not overwrite:
            raise UserError(f"{path} already exists. Name another --out file, or add --overwrite.")
