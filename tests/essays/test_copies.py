import pytest
from hypothesis import given
from hypothesis import strategies as st

from swim import Example, Rubric, Scale, Task
from swim.domains.essays.copies import CopyCheck


def words(prefix, start, stop):
    return " ".join(f"{prefix}{i}" for i in range(start, stop))


PASSAGE = words("passage", 0, 200)
ESSAYS = [
    words("long", 0, 300),
    f"{words('own', 0, 5)} {words('passage', 20, 120)} {words('own', 5, 10)}",
    "I don't know.",
    words("short", 0, 20),
]
CHECK = CopyCheck.of(
    [Example(str(i), "1", "train", text, {}) for i, text in enumerate(ESSAYS)],
    Rubric({"1": Task("Discuss.", {"overall": Scale(1, 4)}, PASSAGE)}),
)


@pytest.mark.parametrize(
    ("text", "is_copy"),
    [
        *((essay, True) for essay in ESSAYS),
        ("i DON\N{RIGHT SINGLE QUOTATION MARK}T  know", True),
        (f"{words('new', 0, 100)} {ESSAYS[3]}", True),
        (words("long", 0, 20), True),
        (ESSAYS[0].replace("long150 ", "changed "), True),
        ("I don't know what otters eat.", False),
        (f"{words('new', 0, 5)} {words('passage', 20, 120)}", False),
        (f"{words('new', 0, 100)} {words('long', 0, 20)}", False),
        ("", False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_copies_after_saving(tmp_path, text, is_copy):
    CHECK.save(tmp_path)
    assert CopyCheck.load(tmp_path).is_copy(text) == is_copy


@given(st.integers(0, 261), st.integers(0, 100))
def test_any_39_words_in_a_row_are_found(start, before):
    assert CHECK.is_copy(f"{words('new', 0, before)} {words('long', start, start + 39)} {words('end', 0, 100)}")
