import sys

import pytest
import torch
from safetensors.torch import load_file

from swim import UserError
from swim.core.runs import Run, read_json, read_jsonl
from swim.runs import stages
from tests.nodes import on_two_nodes
from tests.running import QUIET, printed_run

FIT = [sys.executable, "-m", "swim.cli", "fit"]
ON_CPU = ["--trainer.accelerator=cpu", "--trainer.devices=1"]


def assert_alike(one, two):
    files = sorted(path.relative_to(one) for path in one.glob("model/**/adapter_model.safetensors"))
    assert files
    for file in files:
        first, second = (torch.cat([w.flatten() for w in load_file(run / file).values()]) for run in (one, two))
        assert (first - second).abs().mean() < 1e-7  # a hundredth of one update
    assert read_json(two / "metrics.json") == pytest.approx(read_json(one / "metrics.json"), abs=1e-3)
    rows = [[(r["id"], r.get("method"), r["text"]) for r in Run(run).read_predictions()] for run in (one, two)]
    assert rows[0] == rows[1]


def test_under_torchrun_a_stage_trains_once_and_the_run_equals_that_of_one_process(
    swim, tiny_chain, tiny_llama, tmp_path
):
    args = [arg for arg in tiny_chain.grpo_args if not arg.startswith("--stages.sft")]
    args += ["--data.max_eval=5", "--data.batch_size=3", "--model.eval_samples=1", "--model.lr=1e-5"]
    for setting in (f"model.backbone.name={tiny_llama}", "trainer.max_steps=2", "model.max_new_tokens=4"):
        args.append(f"--stage_args+=sft:{setting}")
    first, second = on_two_nodes(
        "torchrun", [*FIT, *args, "--config=lightning_configs/trainers/torchrun.yaml", *ON_CPU], tmp_path
    )
    assert first.count("Stage sft: training") == 1
    assert "Stage" not in second and "Run:" not in second
    two = printed_run(first)
    assert len(read_jsonl(two / "predictions.jsonl")) == 5
    assert_alike(printed_run(swim("fit", *args, "--run_dir=one")), two)


def test_under_slurm_a_roster_is_divided_among_the_nodes(swim, tiny_llama, tmp_path):
    data = [*QUIET, "--data.students=3", "--data.pool_size=3", "--data.max_train=4", "--data.max_eval=7"]
    pooled = printed_run(swim("fit", "--config=recipes/math/pooled.yaml", *data, f"--model.backbone.name={tiny_llama}"))
    args = ["--config=recipes/math/students.yaml", *data, f"--stages.pooled={pooled}"]
    first, _ = on_two_nodes("slurm", [*FIT, *args, "--config=lightning_configs/trainers/slurm.yaml", *ON_CPU], tmp_path)
    one, two = printed_run(swim("fit", *args, "--run_dir=one")), printed_run(first)
    assert len(list(two.glob("model/students/*/adapter_model.safetensors"))) == 3
    assert_alike(one, two)


def test_sigterm_to_one_node_stops_both_with_a_checkpoint_that_one_process_finishes(swim, tiny_chain, tmp_path):
    (tmp_path / "stopping.py").write_text(
        "import signal\nfrom lightning.pytorch import Callback\n\n"
        "class Stop(Callback):\n"
        "    def on_train_batch_start(self, trainer, *_):\n"
        "        if trainer.global_rank == 1 and trainer.global_step == 1:\n"
        "            signal.raise_signal(signal.SIGTERM)\n"
    )
    args = [*tiny_chain.sft_args, "--run_dir=run", "--trainer.callbacks+=stopping.Stop", "--model.lr=1e-5"]
    on_two_nodes(
        "lightning", [*FIT, *args, "--config=lightning_configs/trainers/multi-node.yaml", *ON_CPU], tmp_path, 143
    )
    assert torch.load(tmp_path / "run" / "checkpoints" / "last.ckpt")["global_step"] == 2
    assert "Resuming from" in swim("fit", *args)
    assert_alike(printed_run(swim("fit", *args, "--run_dir=one")), tmp_path / "run")


def test_a_node_does_not_wait_for_ever_for_a_stage_that_nobody_trains(swim, tiny_llama, monkeypatch):
    monkeypatch.setenv("NODE_RANK", "1")
    monkeypatch.setattr(stages, "PATIENCE_SECONDS", 0)
    with pytest.raises(UserError, match="No process is training"):
        swim("fit", "--config=recipes/math/students.yaml", f"--stage_args+=pooled:model.backbone.name={tiny_llama}")
