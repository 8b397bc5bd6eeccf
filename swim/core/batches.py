"""The order in which examples are seen."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from swim.core.episode import Episode
from swim.core.hashing import derive_seed

T = TypeVar("T")


def by_task(examples: Sequence[Episode]) -> dict[str, list[Episode]]:
    tasks = defaultdict(list)
    for example in examples:
        tasks[example.task].append(example)
    return dict(tasks)


def shuffled_batches(
    examples: Sequence[Episode], batch_size: int, tasks_per_batch: int | None, seed: int
) -> list[list[Episode]]:
    """One epoch. A batch is made of `tasks_per_batch` runs, each from one task so that it shares a prompt."""
    rng = Random(seed)
    run_length = max(1, batch_size // tasks_per_batch) if tasks_per_batch else 1
    runs, leftovers = [], []
    for pool in by_task(examples).values():
        rng.shuffle(pool)
        whole = len(pool) - len(pool) % run_length
        runs += [pool[start : start + run_length] for start in range(0, whole, run_length)]
        leftovers += pool[whole:]
    rng.shuffle(runs)
    return chunks([example for run in runs for example in run] + leftovers, batch_size)


def stratified_subset(examples: Sequence[Episode], size: int, seed: int) -> list[Episode]:
    """`size` examples, from each task in proportion. A smaller subset is part of every larger one."""
    ranked = []
    for pool in by_task(examples).values():
        pool.sort(key=lambda example: derive_seed(seed, example.id))
        ranked += [(rank / len(pool), example) for rank, example in enumerate(pool)]
    chosen = {example.id for _, example in sorted(ranked, key=lambda pair: pair[0])[:size]}
    return [example for example in examples if example.id in chosen]


def chunks[T](items: Sequence[T], size: int) -> list[list[T]]:
    return [list(items[start : start + size]) for start in range(0, len(items), size)]
