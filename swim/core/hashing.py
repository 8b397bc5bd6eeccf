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
    """Identifies an example across runs.

    The text is included because unrelated tables share ids such as 1, 2, 3. Only its ASCII letters and digits are,
    because copies of one corpus differ in quotes and encoding.
    """
    return digest(example.id, re.sub(r"[^0-9A-Za-z]+", "", example.text))
