"""From a file or folder to the writings of the learners who are wanted."""

import re
import tarfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from swim.core.errors import UserError
from swim.core.records import LeftOut
from swim.core.spelling import fold
from swim.domains.l2.efcamdat import csv_delimiter, read_csv, read_xml
from swim.domains.l2.m2 import read_m2, read_m2_essay
from swim.domains.l2.streams import format_of, open_bytes
from swim.domains.l2.table import NAMES, REQUIRED, read_essay_table
from swim.domains.l2.writings import Writing
from swim.students.columns import Columns
from swim.tables.formats import MAX_FILE_BYTES, decode, refuse_size
from swim.tables.reading import DELIMITED_SUFFIXES

# A corpus often comes in several formats side by side. Of a folder, the first of these groups that it has is read.
FOLDER_FORMATS = ((".m2",), (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"), (".xml",), (".tar",))
MAX_ESSAY_CHARACTERS = 100_000


class Sources:
    """Reads twice, first only counting, so that memory follows the learners who are kept and not the corpus."""

    def __init__(self, path: Path, columns: dict[str, str], learner_folders: bool = True) -> None:
        self.path = path
        self.columns = columns
        self.notes: list[str] = []
        self.left_out: list[LeftOut] = []
        files = _files(path)
        if learner_folders and _are_in_learner_folders(files, path):
            self.notes.append(
                "Each folder is read as a learner, and its M2 files as essays in the order of their names."
            )
            self.readers = [self._essay(file, order) for order, file in enumerate(sorted(files, key=_by_numbers))]
        else:
            self.readers = [self._reader(file) for file in files]

    def count(self) -> Counter[str]:
        """The number of writings of each learner, by folded name."""
        counts = Counter[str]()
        for found in self._read(lambda learner: True):
            if isinstance(found, LeftOut):
                self.left_out.append(found)
            else:
                counts[fold(found.learner)] += 1
        if not counts:
            why = f" ({self.left_out[0].where}: {self.left_out[0].reason})" if self.left_out else ""
            raise UserError(f"{self.path} holds no writing that can be used{why}. docs/l2.md describes the formats.")
        return counts

    def writings(self, learners: set[str]) -> Iterator[Writing]:
        return (found for found in self._read(learners.__contains__) if isinstance(found, Writing))

    def _read(self, wanted: Callable[[str], bool]) -> Iterator[Writing | LeftOut]:
        seen: set[int] = set()
        for found in (found for read in self.readers for found in read()):
            if isinstance(found, LeftOut):
                yield found
            elif wanted(learner := fold(found.learner)):
                content = hash((learner, *found.raw.split()))
                fault = _fault(found) or ("the learner has this text already" if content in seen else "")
                seen.add(content)
                yield LeftOut(found.where, fault) if fault else found

    def _essay(self, file: Path, order: int) -> Callable[[], Iterator[Writing | LeftOut]]:
        return [
            read_m2_essay(*named, order) for named in _m2_texts(file, file.relative_to(self.path).as_posix())
        ].__iter__

    def _reader(self, file: Path) -> Callable[[], Iterator[Writing | LeftOut]]:
        kind = format_of(file)
        if kind == ".xml":
            return lambda: read_xml(file)
        if kind in (".m2", ".tar"):
            name = file.relative_to(self.path).as_posix() if self.path.is_dir() else file.name
            return [found for named in _m2_texts(file, name) for found in read_m2(*named)].__iter__
        if kind in DELIMITED_SUFFIXES and not self.columns and (delimiter := csv_delimiter(file)):
            return lambda: read_csv(file, delimiter)
        table = Columns(file, NAMES, REQUIRED, self.columns)
        self.notes += table.notes()
        return list(read_essay_table(table)).__iter__


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(f"{path} does not exist. Give --data.path a file or a folder of learners' writing.")
    files = sorted(file for file in path.rglob("*") if file.is_file() and _is_visible(file))
    for suffixes in FOLDER_FORMATS:
        if chosen := [file for file in files if format_of(file) in suffixes]:
            return chosen
    raise UserError(f"{path} holds no table, EFCAMDAT .xml or .m2 file. docs/l2.md describes the formats.")


def _are_in_learner_folders(files: list[Path], root: Path) -> bool:
    are_essays = all(format_of(file) == ".m2" and file.parent.parent == root for file in files)
    return are_essays and 1 < len({file.parent for file in files}) < len(files)


def _by_numbers(file: Path) -> str:
    """Puts essay2 before essay10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), file.name)


def _is_visible(file: Path) -> bool:
    return not file.name.startswith((".", "~$"))


def _m2_texts(path: Path, name: str) -> Iterator[tuple[str, str]]:
    """The name and text of an M2 file, or of each in an archive."""
    with open_bytes(path) as file:
        if format_of(path) == ".m2":
            content = file.read(MAX_FILE_BYTES + 1_000_000)
            refuse_size(path, len(content))
            yield name, decode(path, content)
            return
        with tarfile.open(fileobj=file, mode="r|") as archive:
            for member in archive:
                refuse_size(path, member.offset_data + member.size)
                is_m2 = member.isfile() and format_of(Path(member.name)) == ".m2" and _is_visible(Path(member.name))
                if is_m2 and (inner := archive.extractfile(member)):
                    yield member.name.removeprefix("./"), decode(path, inner.read())


def _fault(writing: Writing) -> str:
    if not writing.learner:
        return "it names no learner"
    if not writing.raw.strip():
        return "it has no text"
    if len(writing.raw) > MAX_ESSAY_CHARACTERS:
        return f"it is over the limit of {MAX_ESSAY_CHARACTERS:,} characters"
    return ""
