import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.modules.two_processes import outcomes


def test_two_processes_give_the_gradients_metrics_and_rows_of_one(tiny_llama, tiny_t5, adapter, tmp_path):
    folders = [str(folder) for folder in (tiny_llama, tiny_t5, adapter)]
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "tests.modules.two_processes", *folders, tmp_path / "two.pt"]
    subprocess.run(command, cwd=Path(__file__).parents[2], env=os.environ | loopback, check=True, timeout=300)
    two = torch.load(tmp_path / "two.pt")
    for kind, one in outcomes(*folders, devices=1).items():
        assert (two[kind]["gradient"] - one["gradient"]).norm() < 1e-4 * one["gradient"].norm()
        assert two[kind]["metrics"] == pytest.approx(one["metrics"])
        assert two[kind]["rows"] == one["rows"]
    assert len(two["sft"]["rows"]) == 7
