"""Essay ids reach predictions and reports, so those that may hold a student's name are replaced."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from swim.core.spelling import snake_case

HASH = re.compile(r"(?=.*\d)[\da-f-]+", re.IGNORECASE)
WORD = re.compile(r"[^\W\d_]{2,}")
HARMLESS = {"id", "essay", "draft", "task", "train", "val", "dev", "test", "pre", "post", "txt", "doc", "docx", "pdf"}
SHARE_OF_A_PREFIX = 0.4


def _words(text: str) -> set[str]:
    return set() if HASH.fullmatch(text) else set(WORD.findall(snake_case(text)))


def nameless_ids(ids: Sequence[str], students: Iterable[str], tasks: Iterable[str]) -> set[str]:
    """Those with no word, or only words that many ids share or that name a task, and that no student is called by."""
    words = {essay_id: _words(essay_id) for essay_id in ids}
    uses = Counter(word for some in words.values() for word in some)
    prefixes = {word for word, count in uses.items() if count > max(2, SHARE_OF_A_PREFIX * len(words))}
    safe = HARMLESS | prefixes.union(*map(_words, tasks)).difference(*map(_words, students))
    return {essay_id for essay_id, some in words.items() if some <= safe}
