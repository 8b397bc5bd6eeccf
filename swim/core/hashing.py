"""Digests and seeds that are the same in every process and on every machine."""

import hashlib
import json

from swim.core.records import Example


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    return int(digest(*parts), 16) >> 1


def example_hash(example: Example) -> str:
    return digest(example.content())
