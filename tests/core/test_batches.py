from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from swim import Example
from swim.core.batches import shuffled_batches, stratified_subset


def examples(*counts):
    return [Example(f"{task}-{i}", str(task), "train", "", {}) for task, n in enumerate(counts) for i in range(n)]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.integers(1, 9), st.none() | st.integers(1, 12))
def test_an_epoch_holds_each_example_once_in_full_batches(counts, size, tasks):
    pool = examples(*counts)
    batches = shuffled_batches(pool, size, tasks, seed=0)
    assert sorted(e.id for batch in batches for e in batch) == sorted(e.id for e in pool)
    assert all(len(batch) == size for batch in batches[:-1])


def test_batches_draw_on_two_tasks_and_all_tasks_come_early():
    batches = shuffled_batches(examples(*[80] * 8), 8, 2, seed=0)
    assert max(len({e.task for e in batch}) for batch in batches) == 2
    assert len({e.task for batch in batches[:20] for e in batch}) == 8


def test_a_subset_is_proportional_nested_and_independent_of_row_order():
    pool = examples(100, 50, 50)
    subset = stratified_subset(pool, 40, seed=1)
    assert Counter(e.task for e in subset) == {"0": 20, "1": 10, "2": 10}
    assert all(e in subset for e in stratified_subset(pool, 20, seed=1))
    assert stratified_subset(pool[::-1], 40, seed=1) == subset[::-1]
    assert stratified_subset(pool, 40, seed=2) != subset
