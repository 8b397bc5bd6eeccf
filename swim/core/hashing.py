"""Digests and seeds that are the same in every process and on every machine."""

import hashlib
import json
import re

from swim.core.records import Example


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def derive_seed(*parts: object) -> int:
    return int(digest(*parts), 16) >> 1


def example_hash(example: Example) -> str:
    """Identifies an example across runs by its letters and digits, since ids change when a table is sorted or grows."""
    return digest(re.sub(r"[\W_]+", "", example.text.casefold()) or example.text)
