"""The names that students go by in a run, and the secret, kept outside every run, that they are made with."""

import hmac
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from platformdirs import user_config_path

from swim.core.errors import UserError
from swim.core.hashing import digest
from swim.core.records import STUDENTS
from swim.core.runs import find_model_dir
from swim.core.spelling import fold, person_key

SECRET_VARIABLE = "SWIM_PSEUDONYM_SECRET"
KEYED = re.compile(r"s([0-9a-f]{4})_[0-9a-f]{12}")
"""The first part is a digest of the secret, by which another machine can tell that it has a different one."""
UNKEYED = re.compile(r"s[0-9a-f]{10}")


def secret_file() -> Path:
    return user_config_path("swim") / "pseudonym-secret"


def keyed_digest(text: str) -> str:
    secret = os.environ.get(SECRET_VARIABLE, "").strip() or _stored_secret(secret_file())
    return hmac.digest(secret.encode(), text.encode(errors="replace"), "sha256").hex()[:12]


def secret_digest() -> str:
    return keyed_digest("")[:4]


def pseudonym(name: str, keyed: bool = True) -> str:
    """Stays the same as students are added. Whoever guesses a name can confirm an unkeyed one."""
    if keyed:
        return name if KEYED.fullmatch(name) else f"s{secret_digest()}_{keyed_digest(person_key(name))}"
    return f"s{digest(os.environ.get(SECRET_VARIABLE, ''), fold(name))[:10]}"


def are_keyed(students: Iterable[str]) -> bool:
    return not any(map(UNKEYED.fullmatch, students))


def stored_students(run: str | Path) -> list[str]:
    return [folder.name for folder in ((find_model_dir(run) or Path(run)) / STUDENTS).glob("[!.]*")]


def require_own_secret(students: Iterable[str], source: object, otherwise: str) -> None:
    if any((found := KEYED.fullmatch(student)) and found[1] != secret_digest() for student in students):
        raise UserError(
            f"The pseudonyms in {source} were made with another secret, so names cannot be matched to them. Set "
            f"{SECRET_VARIABLE} to the secret of the machine that made them (here it would be in {secret_file()}), "
            f"or {otherwise}."
        )


def without_names(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of the same run, with pseudonyms in `data.students` and in each `student` of the model."""
    data = (settings.get("data") or {}).get("init_args") or {}
    if "keyed_pseudonyms" not in data:
        return settings

    def hidden(name: object, keyed: bool) -> str:
        return str(name) if not keyed and UNKEYED.fullmatch(str(name)) else pseudonym(str(name), keyed)

    def in_model(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(in_model, part))
        if not isinstance(part, dict):
            return part
        if part.get("student") and isinstance(part["student"], str):
            trained = stored_students(part["run"]) if part.get("run") else []
            part = part | {"student": hidden(part["student"], are_keyed(trained) if trained else keyed)}
        return {key: in_model(value) for key, value in part.items()}

    keyed = data["keyed_pseudonyms"]
    if isinstance(data["students"], list):
        data = data | {"students": [hidden(name, keyed) for name in data["students"]]}
    return settings | {"data": settings["data"] | {"init_args": data}, "model": in_model(settings["model"])}


@cache
def _stored_secret(path: Path) -> str:
    """Made on first use. Of several processes that start together, the first to link its draft decides it."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):  # its mode is 0600
                print(secrets.token_hex(32), file=draft, flush=True)
                path.hardlink_to(draft.name)
        secret = path.read_text().strip()
    except (OSError, ValueError) as error:
        raise UserError(
            f"{path} cannot hold a secret ({error}). Set {SECRET_VARIABLE} to a long random one."
        ) from error
    if not secret:
        raise UserError(f"{path} is empty. Restore it from a copy, or delete it to have a new secret made.")
    return secret
