"""Digests and seeds that are the same in every process and on every machine."""

import hashlib
import json
from pathlib import Path

from swim.core.episode import Episode


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derive_seed(*parts: object) -> int:
    return int(digest(*parts), 16) >> 1


def example_hash(example: Episode) -> str:
    return digest(example.content())
