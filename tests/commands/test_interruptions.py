import os
import resource
import signal
import socket
import subprocess
import sys
import time

import pandas as pd
import pytest
import torch
from filelock import FileLock

from swim import SFT, UserError, VLLMServerSampler
from swim.core.runs import read_json
from swim.lm.sequences import Request
from tests.lm.oracle import adapted
from tests.nodes import free_port
from tests.running import printed_run
from tests.soak import soak


def checkpoint(run):
    return torch.load(run / "checkpoints" / "last.ckpt")


def assert_same_run(run, unbroken):
    for name in ("model/adapter_model.safetensors", "predictions.jsonl"):
        assert (run / name).read_bytes() == (unbroken / name).read_bytes()


@pytest.fixture
def during_step(monkeypatch):
    def arrange(number, action):
        step = SFT.training_step

        def disturbed(module, batch, batch_idx):
            if batch_idx == number:
                monkeypatch.setattr(SFT, "training_step", step)
                action(module)
            step(module, batch, batch_idx)

        monkeypatch.setattr(SFT, "training_step", disturbed)

    return arrange


def test_runs_killed_at_random_end_as_unbroken_ones(tmp_path):
    found = soak(tmp_path, ["grpo", "roster"], stops=2, seed=0)
    assert [len(kind["stops"]) for kind in found.values()] == [2, 2]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_after_the_step_and_fails(swim, tiny_chain, tmp_path, during_step, number):
    handler = signal.getsignal(number)
    during_step(1, lambda _: signal.raise_signal(number))
    with pytest.raises(SystemExit, match=str(128 + number)):
        swim("fit", *tiny_chain.sft_args, "--run_dir=run", "--wandb.mode=offline")
    assert checkpoint(tmp_path / "run")["global_step"] == 2
    assert signal.getsignal(number) == handler
    sys.modules["wandb"].finish()
    assert_same_run(
        printed_run(swim("fit", *tiny_chain.sft_args, "--run_dir=run", "--wandb.mode=offline")), tiny_chain.sft
    )
    parts = list(tmp_path.glob("run/wandb/offline-run-*/run-*.wandb"))
    assert len(parts) == 2 and parts[0].name == parts[1].name


def test_a_full_disk_keeps_the_last_checkpoint(swim, tiny_chain, tmp_path, during_step):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    during_step(2, lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1])))
    try:
        with pytest.raises(UserError, match="if the disk is full, make room"):
            swim("fit", *tiny_chain.sft_args, "--run_dir=run", "--checkpoint_steps=1")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoint(tmp_path / "run")["global_step"] == 2
    assert [file.name for file in (tmp_path / "run" / "checkpoints").iterdir()] == ["last.ckpt"]
    assert_same_run(printed_run(swim("fit", *tiny_chain.sft_args, "--run_dir=run")), tiny_chain.sft)


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(
    swim, tiny_chain, tmp_path, during_step
):
    during_step(3, lambda module: next(iter(module.trainable().values())).data.fill_(torch.nan))
    with pytest.raises(UserError, match="update 4 is not finite"):
        swim("fit", *tiny_chain.sft_args, "--run_dir=run", "--checkpoint_steps=2")
    kept = checkpoint(tmp_path / "run")
    assert kept["global_step"] == 2
    assert all(weight.isfinite().all() for weight in kept["state_dict"].values())


def test_a_stage_ends_with_its_killed_caller(tiny_llama, tmp_path):
    command = [sys.executable, "-m", "swim.cli", "fit", "--config=recipes/math/students.yaml", "--wandb.mode=disabled"]
    command += [f"--stage_args+=pooled:model.backbone.name={tiny_llama}", "--stage_args+=pooled:trainer.max_epochs=200"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as caller:
        while not (locks := list(tmp_path.glob("runs/pooled-*/.lock"))):
            assert caller.poll() is None
            time.sleep(0.1)
        os.kill(caller.pid, signal.SIGKILL)
    FileLock(locks[0]).acquire(timeout=20)
    assert not (locks[0].parent / "metrics.json").exists()


def test_a_flag_given_with_a_checkpoint_wins(swim, tiny_chain):
    changes = ["--model.lr=0.25", "--model.schedule=constant", "--model.weight_decay=0.5", "--trainer.max_steps=6"]
    args = [*tiny_chain.sft_args, *changes]
    run = printed_run(swim("fit", *args, "--ckpt_path", tiny_chain.sft / "checkpoints" / "last.ckpt"))
    assert pd.read_csv(run / "logs" / "version_0" / "metrics.csv")["train/lr"].dropna().tolist() == [0.25, 0.25]
    [group] = checkpoint(run)["optimizer_states"][0]["param_groups"]
    assert (group["lr"], group["weight_decay"]) == (0.25, 0.5)
    assert printed_run(swim("fit", *args)) != run
    retested = printed_run(swim("test", "--config", run / "config.yaml"))
    assert read_json(retested / "metrics.json") == read_json(run / "metrics.json")


@pytest.mark.parametrize(
    ("verb", "change", "name"),
    [("fit", "--model.backbone.lora_alpha=1", "model.backbone.lora_alpha"), ("test", "--data.split_seed=1", "data")],
)
def test_a_checkpoint_of_other_data_or_another_model_is_refused(swim, tiny_chain, verb, change, name):
    with pytest.raises(UserError, match=f"is from a run that differs in {name}"):
        swim(verb, *tiny_chain.sft_args, change, "--ckpt_path", tiny_chain.sft / "checkpoints" / "last.ckpt")


def test_a_dead_or_silent_rollout_server_is_an_error(swim, tiny_chain, tiny_llama, tmp_path):
    server = ["--model.sampler=swim.VLLMServerSampler", f"--model.sampler.base_url=http://127.0.0.1:{free_port()}/v1"]
    with pytest.raises(UserError, match=r"does not answer \(ConnectionError\)"):
        swim("fit", *tiny_chain.grpo_args, *server)
    assert not (tmp_path / "runs").exists()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        sampler = VLLMServerSampler(f"http://127.0.0.1:{silent.getsockname()[1]}/v1", timeout=0.2)
        with pytest.raises(UserError, match=r"does not answer \(ReadTimeout\)"):
            sampler.sample(adapted(tiny_llama), [Request((5, 6), 0, 4)], 1.0)
