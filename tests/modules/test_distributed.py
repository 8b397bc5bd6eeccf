import sys
from pathlib import Path

import pytest
import torch

from tests.modules.two_processes import outcomes
from tests.nodes import on_two_nodes


def test_two_nodes_make_the_same_calls_and_give_the_results_of_one(tiny_llama, tiny_t5, adapter, tmp_path):
    folders = [str(folder) for folder in (tiny_llama, tiny_t5, adapter)]
    command = [sys.executable, "-m", "tests.modules.two_processes", *folders, tmp_path]
    on_two_nodes("lightning", command, Path(__file__).parents[2])
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert first["calls"] == second["calls"]
    assert {"all_reduce", "all_gather_object", "barrier"} <= {call[0] for call in first["calls"]}
    for name, one in outcomes(*folders, tmp_path / "one", nodes=1).items():
        for two in (first["outcomes"][name], second["outcomes"][name]):
            assert (two["gradient"] - one["gradient"]).norm() < 1e-3 * one["gradient"].norm(), name
            assert two["metrics"] == pytest.approx(one["metrics"], rel=1e-4), name
            assert without_probabilities(two["rows"]) == without_probabilities(one["rows"]), name
    assert len(first["outcomes"]["sft 3"]["rows"]) == 7


def without_probabilities(rows):
    """A probe's depend, in their last digits, on which messages shared a pass."""
    return [row | {"predicted": None} if "labels" in row else row for row in rows]
