"""Reads ASAP's questions and source passages from Kaggle's Word files, since swim may not ship them."""

import io
from importlib.resources.abc import Traversable
from pathlib import Path
from zipfile import BadZipFile

import docx

from swim.core.errors import UserError
from swim.core.rubric import Rubric, Task
from swim.domains.essays.asap.files import KAGGLE_PAGE, open_zip, read_bytes
from swim.domains.essays.asap.rubric import SCALES, TRAITS

FOLDER = "Essay_Set_Descriptions"
ARCHIVE = f"{FOLDER}.zip"
HOW_TO_GET = f"Download {ARCHIVE} from {KAGGLE_PAGE} and put it beside the essays, or name it with --data.descriptions."
QUESTION, PASSAGE = "Prompt", "Source Essay"


def find_descriptions(folder: Path, archive: Traversable | None) -> Traversable:
    """The nearest copy: in Kaggle's archive if that is what is being read, else in or above `folder`."""
    for place in filter(None, [archive, folder, *folder.resolve().parents]):
        if (place / ARCHIVE).is_file():
            return place / ARCHIVE
        if (place / FOLDER).is_dir():
            return place / FOLDER
    raise UserError(f"The task texts are missing: there is no {ARCHIVE} in or above {folder}. {HOW_TO_GET}")


def read_rubric(descriptions: Traversable) -> Rubric:
    folder = descriptions if descriptions.is_dir() else open_zip(descriptions)
    while (folder / FOLDER).is_dir():  # Some programs extract the archive's folder into another of the same name.
        folder = folder / FOLDER
    return Rubric({name: _read_task(folder, name) for name in SCALES}, TRAITS)


def _read_task(folder: Traversable, name: str) -> Task:
    file = folder / f"Essay Set #{name}--ReadMeFirst.docx"
    if not file.is_file():
        raise UserError(f"The text of task {name} is missing: there is no {file}. {HOW_TO_GET}")
    sections = _read_sections(file)
    needed = [QUESTION, PASSAGE] if "prompt_adherence" in SCALES[name] else [QUESTION]
    if missing := [heading for heading in needed if not sections.get(heading)]:
        raise UserError(f"{file} has no text under the heading {missing[0]!r}. {HOW_TO_GET}")
    return Task(sections[QUESTION], dict(SCALES[name]), sections.get(PASSAGE, ""))


def _read_sections(file: Traversable) -> dict[str, str]:
    """The text under each heading, one paragraph a line."""
    try:
        document = docx.Document(io.BytesIO(read_bytes(file)))
    except (BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"{file} is not a whole Word document. {HOW_TO_GET}") from error
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for paragraph in document.paragraphs:
        text = paragraph.text.strip()
        if text.startswith("Rubric Guidelines"):  # Most of the document, and python-docx is slow to look up styles.
            break
        if paragraph.style and paragraph.style.name.startswith("Heading"):
            lines = sections.setdefault(text, [])
        elif text:
            lines.append(text)
    return {heading: "\n".join(lines) for heading, lines in sections.items()}
