from hypothesis import given
from hypothesis import strategies as st

from swim.lm.tree import MIN_STEM, PrefixTree, pack

pieces = st.sampled_from([(1,), (2,), (3, 4), (5,) * MIN_STEM, (6,) * 150])
sequences = st.lists(st.lists(pieces, min_size=1, max_size=5).map(lambda parts: sum(parts, ())), min_size=1, max_size=9)


@given(sequences)
def test_packing_holds_each_distinct_prefix_once(rows):
    rows = sorted(rows)
    packing = pack(rows)
    assert len(packing.tokens) == len({row[: n + 1] for row in rows for n in range(len(row))})
    for row, path in zip(rows, packing.paths, strict=True):
        assert tuple(packing.tokens[slot] for slot in path) == row
        assert [packing.positions[slot] for slot in path] == list(range(len(row)))
    for branch in packing.branches:
        assert [slot for span in branch.spans(branch.stop) for slot in range(*span)] in packing.paths


@given(sequences, st.integers(1, 500))
def test_passes_cover_each_row_once_within_the_budget(rows, budget):
    def leaves(passes):
        return [leaf for step in passes for leaf in (leaves(step.children) if step.children else [step])]

    found = leaves(PrefixTree(rows, [len(row) - 1 for row in rows]).passes(budget))
    assert sorted(row for leaf in found for row in leaf.rows) == list(range(len(rows)))
    for leaf in found:
        assert len(leaf.rows) == 1 or len(pack([rows[row] for row in leaf.rows], leaf.depth).tokens) <= budget


def test_a_long_prefix_is_run_once_however_small_the_budget():
    rows = [(9,) * 1000 + (essay,) * 50 for essay in range(4)]
    [stem] = PrefixTree(rows, [1010] * 4).passes(budget=100)
    assert (stem.stem, [child.rows for child in stem.children]) == (1000, [[0, 1], [2, 3]])
