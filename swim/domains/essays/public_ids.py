"""Essays' ids as run files and reports show them. An id may be a student's name, or that of their file."""

import re
from collections import Counter
from collections.abc import Sequence

from swim.core.batches import by_task
from swim.core.episode import Episode
from swim.students.pseudonyms import keyed_digest

WORD = re.compile(r"[^\W\d_]{2,}")
HEXADECIMAL = re.compile(r"(?=.*\d)[0-9a-fA-F-]{8,}")
FEWEST_ALIKE = 20


def public_ids(essays: Sequence[Episode]) -> dict[str, str]:
    """An id stays as it is if each of its words is in its task's name, or in every id of a large task: `essay_12`."""
    shown = {}
    for task, own in by_task(essays).items():
        counts = Counter(word for essay in own for word in _words(essay.id))
        harmless = _words(task) | {word for word, count in counts.items() if count == len(own) >= FEWEST_ALIKE}
        for essay in own:
            is_safe = _words(essay.id) <= harmless | {"row"} or HEXADECIMAL.fullmatch(essay.id)
            shown[essay.id] = essay.id if is_safe else keyed_digest(essay.id)
    return shown


def _words(text: str) -> set[str]:
    return set(WORD.findall(text.casefold()))
