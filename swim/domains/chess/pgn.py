"""Cuts a stream of PGN into games, without looking at their moves."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from xopen import xopen

from swim.core.errors import UserError

SUFFIXES = (".pgn", ".pgn.gz", ".pgn.zst", ".pgn.bz2", ".pgn.xz")
BLOCK_BYTES = 1 << 20
LONGEST_GAME = 4 << 20

TAG = re.compile(r'\[(\w+)[ \t]+"(.{0,999}?)"[ \t]*\]')
_TAG = r'\[\w+[ \t]+".{0,999}?"[ \t]*\]'
# Blank lines may lie between tags. One before an Event tag ends a game that has no move text.
TAG_SECTION = re.compile(rf"{_TAG}(?:(?:[ \t]*+\n?[ \t]*+|\s*+(?!\[Event\s)){_TAG})*")
BROKEN_LAST_TAG = re.compile(r"^\[(?!%)[^\]\n]*+\Z", re.MULTILINE)
FIRST_MOVE = re.compile(r"\b1\.\s*[a-hN]")

# PGN is Latin-1 by its standard and UTF-8 on Lichess.
codecs.register_error("swim.latin-1", lambda e: (e.object[e.start : e.end].decode("latin-1"), e.end))  # type: ignore[union-attr]


@dataclass(frozen=True, slots=True)
class RawGame:
    """The `number`-th game of a file, counted from 1."""

    file: Path
    number: int
    tags: dict[str, str]
    movetext: str

    @property
    def where(self) -> str:
        return f"{self.file.name}, game {self.number}"


def pgn_files(path: Path) -> list[Path]:
    """The file itself, or the PGN files in a folder and below it."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(f"{path} does not exist. Give --data.path a PGN file or a folder of them.")
    named = (file for file in path.rglob("*") if file.name.lower().endswith(SUFFIXES))
    if files := sorted(file for file in named if file.is_file() and not file.name.startswith(".")):
        return files
    raise UserError(f"{path} holds no file whose name ends in {', '.join(SUFFIXES)}.")


def raw_games(file: Path, damaged: set[Path]) -> Iterator[RawGame]:
    """Every game that begins in the file. An archive that ends too soon is read that far and added to `damaged`."""
    number = 0
    for tags, movetext in _sections(file, damaged):
        if tags or FIRST_MOVE.search(movetext):
            number += 1
            yield RawGame(file, number, dict(TAG.findall(tags)), movetext)


def _sections(file: Path, damaged: set[Path]) -> Iterator[tuple[str, str]]:
    """Each tag section with the text after it. What comes before the first has no tags."""
    pending = ""
    for block in _blocks(file, damaged):
        *complete, last = _split(pending + block)
        yield from complete
        pending = "".join(last)
        if len(pending) > LONGEST_GAME:
            raise UserError(f"{file} has {LONGEST_GAME >> 20} MB of text in which no game begins. Is it PGN?")
    yield from _split(BROKEN_LAST_TAG.sub('[Broken ""]', pending))


def _split(text: str) -> Iterator[tuple[str, str]]:
    tags, start = "", 0
    for section in TAG_SECTION.finditer(text):
        yield tags, text[start : section.start()]
        tags, start = section[0], section.end()
    yield tags, text[start:]


def _blocks(file: Path, damaged: set[Path]) -> Iterator[str]:
    decoder = None
    try:
        # Of a cut archive, read1 hands over all that it could unpack. With xopen's faster gzip it would not.
        with gzip.open(file) if file.suffix.lower() == ".gz" else xopen(file, "rb", threads=0) as stream:
            while block := stream.read1(BLOCK_BYTES):  # type: ignore[union-attr]
                decoder = decoder or _decoder(file, block)
                yield decoder.decode(block)
    except EOFError:
        damaged.add(file)
    except UserError:
        raise
    except Exception as error:  # each kind of compression has an error class of its own
        raise UserError(f"{file} cannot be read: {error}. If it is damaged, download it again.") from error


def _decoder(file: Path, opening: bytes) -> io.IncrementalNewlineDecoder:
    if opening.startswith(b"PK\x03\x04"):
        raise UserError(f"{file} is a zip archive. Unpack it and name the PGN file or folder.")
    encoding = "utf-16" if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("swim.latin-1"), translate=True)
