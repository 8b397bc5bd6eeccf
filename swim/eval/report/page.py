"""Write sections as one HTML file that needs no other, and their figures as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from swim import __version__
from swim.core.errors import UserError
from swim.core.runs import write_text
from swim.eval.report.blocks import Section
from swim.eval.report.runs import numbered

SIGNATURES = (b"<title>swim report</title>", b'{\n "swim": ')


def figures_file(page: Path) -> Path:
    return page.with_suffix(".json")


def check_destination(path: Path, overwrite: bool) -> None:
    """An earlier report is replaced without asking, since it can be made again. Any other file is not."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"--out {path} must end in .html.")
    for file, signature in zip((path, figures_file(path)), SIGNATURES, strict=True):
        if file.is_dir():
            raise UserError(f"Cannot write {file}: it is a folder. Name another --out file.")
        if file.exists() and not overwrite and signature not in file.read_bytes().replace(b"\r", b"")[:1000]:
            raise UserError(f"{file} exists and is not a report. Name another --out file, or add --overwrite.")


def write_page(path: Path, sections: Sequence[Section]) -> None:
    titled: dict[str, Section] = {}
    for section in sections:
        if blocks := [block for block in section.blocks if block is not None]:
            title = numbered(section.title, titled)
            titled[title] = replace(section, title=title, blocks=blocks)
    templates = Environment(
        loader=PackageLoader("swim.eval.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda value: type(value).__name__
    page = templates.get_template("page.html").render(sections=titled.values(), version=__version__)
    write_text(path, page.encode(errors="replace").decode())  # JSON can hold half of a surrogate pair
    figures = {title: section.figures for title, section in titled.items() if section.figures}
    write_text(figures_file(path), json.dumps({"swim": __version__, **figures}, indent=1, default=asdict) + "\n")
