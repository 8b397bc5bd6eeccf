"""The recipe that `swim init` drafts for a practice log."""

import shlex
from contextlib import suppress
from pathlib import Path

import yaml

from swim.core.errors import UserError
from swim.core.paths import find_shipped
from swim.core.runs import read_mapping
from swim.domains.practice.reading import read_practice, recognise

LAYOUTS = {"datashop": "a DataShop export", "long": "a row for each answer", "wide": "a row for each student"}


def draft(table: Path) -> tuple[str, str] | None:
    """The recipe's text and what was read, if the table is a practice log."""
    if table.stem.lower() in ("responses", "interactions") and any(table.parent.glob("[Pp]roblems.*")):
        command = f"swim fit --config recipes/math/students.yaml --data.path {shlex.quote(str(table.parent))}"
        raise UserError(f"{table} and the problems beside it are math data, which needs no draft. Run: {command}")
    layout = None
    with suppress(UserError):  # the reader of essays says what is wrong with the file
        layout = recognise(table)
    if layout is None:
        return None
    log, shipped = read_practice(table), Path(find_shipped("recipes/practice/students.yaml"))
    recipe = read_mapping(shipped)
    model = recipe["model"]["init_args"]
    model["backbone"] = read_mapping(shipped.parent / model["backbone"])
    recipe["data"]["init_args"]["path"] = table.resolve().as_posix()
    account = f"{table} is a practice log ({LAYOUTS[layout]}) of {log.rows['student'].nunique():,} students."
    text = yaml.safe_dump(recipe, sort_keys=False, allow_unicode=True)
    return f"# Students who learn and forget.\n{text}", "\n".join([account, *log.notes])
