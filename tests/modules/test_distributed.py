import sys
from pathlib import Path

import pytest
import torch

from tests.modules.two_processes import outcomes
from tests.nodes import on_two_nodes


def test_two_nodes_give_the_gradients_metrics_and_rows_of_one(tiny_llama, tiny_t5, adapter, tmp_path):
    folders = [str(folder) for folder in (tiny_llama, tiny_t5, adapter)]
    command = [sys.executable, "-m", "tests.modules.two_processes", *folders, tmp_path / "two.pt"]
    on_two_nodes("lightning", command, Path(__file__).parents[2])
    two = torch.load(tmp_path / "two.pt")
    for kind, one in outcomes(*folders, nodes=1).items():
        assert (two[kind]["gradient"] - one["gradient"]).norm() < 1e-4 * one["gradient"].norm()
        assert two[kind]["metrics"] == pytest.approx(one["metrics"])
        assert two[kind]["rows"] == one["rows"]
    assert len(two["sft"]["rows"]) == 7
