from collections import Counter, defaultdict
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from swim.core.episode import Example
from swim.domains.essays.splits import draw_splits


def essays(tasks):
    return [Example(str(n), task, "train", f"Essay {n}", {}) for n, task in enumerate(tasks)]


def test_each_task_is_split_in_the_shares_by_the_seed():
    examples = essays("a" * 100 + "b" * 20)
    splits = draw_splits(examples, [""] * 120, (70, 15, 15), seed=0)
    assert Counter(splits[:100]) == {"train": 70, "val": 15, "test": 15}
    assert Counter(splits[100:]) == {"train": 14, "val": 3, "test": 3}
    assert splits != draw_splits(examples, [""] * 120, (70, 15, 15), seed=1)


def test_students_who_wrote_on_every_task_still_give_the_shares():
    splits = draw_splits(essays("abc" * 20), [str(n // 3) for n in range(60)], (70, 15, 15), seed=0)
    assert Counter(splits) == {"train": 42, "val": 9, "test": 9}


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 40), st.sampled_from(["", *"stuvwxyz"])), max_size=30))
def test_no_student_or_text_straddles_and_order_does_not_matter(rows):
    def split_rows(rows):
        texts = [f"Essay {text}!" if task == "a" else f"essay  {text}" for task, text, _ in rows]
        examples = [Example("", row[0], "train", text, {}) for row, text in zip(rows, texts, strict=True)]
        return sorted(zip(rows, draw_splits(examples, [row[2] for row in rows], (70, 15, 15), 0), strict=True))

    sides = defaultdict(set)
    for (_, text, student), split in split_rows(rows):
        sides[text].add(split)
        sides[student or text].add(split)
    assert all(len(splits) == 1 for splits in sides.values())
    assert split_rows(Random(0).sample(rows, len(rows))) == split_rows(rows)


def test_tasks_with_one_or_two_essays_are_split_together():
    examples = [Example(str(n), str(n % 70), "train", f"Essay {n}", {}) for n in range(100)]
    assert Counter(draw_splits(examples, [""] * 100, (70, 15, 15), seed=0)) == {"train": 70, "val": 15, "test": 15}
