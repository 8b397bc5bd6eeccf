"""Text files that are too large to hold, plain or gzipped."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from swim.core.errors import UserError

UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def format_of(path: Path) -> str:
    """The suffix, or the one before .gz."""
    return Path(path.name.lower().removesuffix(".gz").replace(".tgz", ".tar")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() in (".gz", ".tgz") else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        raise UserError(f"{path} cannot be read ({error}). If it was cut short, fetch it again.") from error


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """UTF-8, in which EFCAMDAT has some faulty bytes, or UTF-16 with a byte-order mark."""
    with open_bytes(path) as file:
        encoding = "utf-16" if file.read(2) in UTF16_MARKS else "utf-8-sig"
        file.seek(0)
        with io.TextIOWrapper(file, encoding=encoding, errors="replace") as text:
            yield text
