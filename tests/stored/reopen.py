"""Run in an unpacked archive: use each stored run in every way, and compare with what it recorded."""

import shutil
from pathlib import Path

import pytest

import swim
from swim.core.runs import read_json
from tests.running import printed_run, run_swim

if __name__ == "__main__":
    root = Path.cwd()
    for run in (root / name for name in ("linear", "sft", "grpo", "pooled", "students")):
        stored = read_json(run / "metrics.json")
        again = read_json(printed_run(run_swim(root, "test", "--config", run / "config.yaml")) / "metrics.json")
        assert {name: again[name] for name in stored} == pytest.approx(stored, abs=1e-3), run
    assert len(swim.Simulator.load("grpo").simulate(n=3)) == 3
    simulator = swim.StudentSimulator.load("students")
    assert simulator.answer("2 + 2?", simulator.students[0], ["4", "5"]) in ("4", "5")
    assert "Wrote" in run_swim(root, "report", "pooled", "students")

    adapter = root / "grpo" / "model" / "adapter_model.safetensors"
    weights = adapter.read_bytes()
    shutil.rmtree(adapter.parent)
    (root / "grpo" / "metrics.json").unlink()
    assert "Resuming from" in run_swim(root, "fit", "--config", "grpo/config.yaml")
    assert adapter.read_bytes() == weights
