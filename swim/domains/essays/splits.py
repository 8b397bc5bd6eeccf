"""Dividing essays among train, validation and test without putting a student or a text on two sides."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from swim.core.episode import SPLITS, Episode, Split, text_key
from swim.core.hashing import digest

DEFAULT_SHARES = (70, 15, 15)
FEWEST_TO_DIVIDE = 4
"""Divided by itself, a smaller task would give no essay to the test split."""
SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "development"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def linked_groups(*labelings: Sequence[str]) -> list[list[int]]:
    """Positions that share a label in any one labeling, directly or through others. A blank label links nothing."""
    parents = list(range(len(labelings[0])))

    def root(position: int) -> int:
        while parents[position] != position:
            parents[position] = parents[parents[position]]
            position = parents[position]
        return position

    for labels in labelings:
        first: dict[str, int] = {}
        for position, label in enumerate(labels):
            if label:
                parents[root(position)] = root(first.setdefault(label, position))
    groups = defaultdict(list)
    for position in range(len(parents)):
        groups[root(position)].append(position)
    return list(groups.values())


def draw_splits(
    examples: Sequence[Episode], students: Sequence[str], shares: Sequence[float], seed: int
) -> list[Split]:
    """A split for each example, in `shares` of each task, the smallest together. The order of texts has no effect."""
    sizes = Counter(example.task for example in examples)
    strata = [example.task if sizes[example.task] >= FEWEST_TO_DIVIDE else "" for example in examples]
    keys = [text_key(example.text) for example in examples]
    groups = sorted(linked_groups(keys, students), key=lambda group: digest(seed, min(keys[i] for i in group)))
    share_of = {split: share for split, share in zip(SPLITS, shares, strict=True) if share}
    placed: dict[Split, Counter[str]] = {split: Counter() for split in share_of}
    splits: dict[int, Split] = {}
    for group in groups:
        tasks = Counter(strata[position] for position in group)
        # Sainte-Laguë apportionment: the group goes where its tasks are furthest below their share.
        fullness = {
            split: sum(count * (placed[split][task] + count / 2) for task, count in tasks.items()) / share
            for split, share in share_of.items()
        }
        emptiest = min(fullness, key=fullness.__getitem__)
        placed[emptiest] += tasks
        splits |= dict.fromkeys(group, emptiest)
    return [splits[position] for position in range(len(examples))]


def count_straddlers(labels: Sequence[str], examples: Sequence[Episode]) -> int:
    """How many labels are in more than one split."""
    return sum(len({examples[position].split for position in group}) > 1 for group in linked_groups(labels))
