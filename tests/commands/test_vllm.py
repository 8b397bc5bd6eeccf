import json

import pandas as pd

from swim.core.runs import Manifest
from tests.lm.sampler_checks import CPU_ENGINE
from tests.nodes import on_two_nodes
from tests.running import printed_run
from tests.vllm_server import ENVIRONMENT


def test_a_run_prints_and_records_the_sampler_that_was_chosen(swim, tiny_chain):
    printed = swim("fit", *tiny_chain.sft_args, "--trainer.accelerator=cpu", "--trainer.max_steps=1")
    chosen = "BuiltinSampler (automatic: the model is not on a GPU)"
    assert printed.count(f"Sampler: {chosen}\n") == 1
    assert Manifest.read(printed_run(printed) / "model").settings["sampler"] == chosen


def test_the_main_recipe_takes_guided_rollouts_from_real_vllm(vllm_python, tiny_chain, tmp_path, monkeypatch):
    """On two nodes with SLURM's variables, which lack the RANK and LOCAL_RANK that vLLM reads."""
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    engine = ["--model.sampler=swim.VLLMSampler", f"--model.sampler.engine={json.dumps(CPU_ENGINE)}"]
    nodes = ["--trainer.accelerator=cpu", "--trainer.devices=1", "--trainer.num_nodes=2", "--trainer.strategy=ddp"]
    learning = ["--data.batch_size=2", "--model.lr=0.01", "--model.temperature=0.8", "--model.eval_samples=1"]
    command = [vllm_python, "-m", "swim.cli", "fit", *tiny_chain.grpo_args, *engine, *nodes, *learning]
    printed, _ = on_two_nodes("slurm", command, tmp_path)

    run = printed_run(printed)
    assert "Sampler: VLLMSampler\n" in printed and (run / "model" / "guide.safetensors").exists()
    assert Manifest.read(run / "model").settings["sampler"] == "VLLMSampler"
    gaps = pd.read_csv(run / "logs" / "version_0" / "metrics.csv")["train/sampler_gap"].dropna()
    assert len(gaps) == 2 and gaps.max() < 1e-4
