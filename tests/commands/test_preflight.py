import shutil
from types import SimpleNamespace

import pytest
import torch

from swim import UserError
from swim.lm.samplers import vllm
from swim.lm.samplers.workload import Workload
from swim.modules import generator
from tests.running import QUIET


def test_examples_too_long_for_a_later_stage_are_found_before_the_first_trains(swim, tiny_model, tiny_t5, tmp_path):
    short = f"--model.backbone.name={tiny_model('llama', max_position_embeddings=128)}"
    with pytest.raises(UserError, match="exceed the 128 tokens"):
        swim("fit", "--config=recipes/sft.yaml", *QUIET, short, f"--stage_args+=verifier:model.scorer.name={tiny_t5}")
    assert not (tmp_path / "runs").exists()


def test_a_missing_extra_is_found_before_any_stage_trains(swim, tiny_llama, tmp_path, monkeypatch):
    monkeypatch.setattr(vllm, "find_spec", lambda _: None)
    args = ["--config=lightning_configs/samplers/vllm.yaml", f"--stage_args+=pooled:model.backbone.name={tiny_llama}"]
    with pytest.raises(UserError, match=r"pip install '.\[vllm\]'"):
        swim("fit", "--config=recipes/math/students.yaml", *args)
    assert not (tmp_path / "runs").exists()


@pytest.fixture
def chain(swim, tiny_llama, tiny_t5, tmp_path):
    """The main recipe, which has to fail before its first stage."""

    def refused(*args, match):
        stages = [f"verifier:model.scorer.name={tiny_t5}", f"sft:model.backbone.name={tiny_llama}"]
        with pytest.raises(UserError, match=match):
            swim("fit", "--config=recipes/grpo.yaml", *QUIET, *(f"--stage_args+={stage}" for stage in stages), *args)
        assert not (tmp_path / "runs").exists()

    return refused


def test_a_context_too_short_for_the_last_stage_is_found_before_the_first(chain, monkeypatch):
    monkeypatch.setattr(vllm, "find_spec", lambda _: True)
    engine = ["--model.sampler=swim.VLLMSampler", '--model.sampler.engine={"max_model_len": 600}']
    chain(*engine, "--model.max_new_tokens=590", match="the vLLM engine reads 600")


def test_too_little_memory_for_the_last_stage_is_found_before_the_first(chain, monkeypatch):
    monkeypatch.setattr(Workload, "capacity", 100e6)
    options = ["--model.token_budget=50000", "--stage_args+=sft:model.token_budget=256"]
    chain(*options, match=r"The run grpo needs about .* to train .* has 0\.1 GB")


def test_a_sampler_that_ignores_guidance_is_found_before_any_stage_trains(chain):
    chain("--model.sampler=tests.lm.sampler_checks.Unguided", match="log-probabilities differ by")


def test_too_little_disk_is_found_before_the_first_update(swim, tiny_chain, monkeypatch):
    written = sum(file.stat().st_size for file in tiny_chain.sft.glob("checkpoints/*"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * written))
    with pytest.raises(UserError, match="Make room, or choose another --run_dir"):
        swim("fit", *tiny_chain.sft_args, "--run_dir=run")


@pytest.mark.parametrize("on_cpu", [False, True])
def test_the_longest_rollout_is_tried_first_and_running_out_names_the_option(swim, tiny_chain, monkeypatch, on_cpu):
    tried = []

    def too_large(lm, sequences, *_):
        tried.extend(len(sequence.completion) for sequence in sequences)
        if not on_cpu:
            raise torch.OutOfMemoryError
        torch.empty(1 << 60, dtype=torch.uint8)

    monkeypatch.setattr(generator, "backpropagate", too_large)
    with pytest.raises(UserError, match=r"Lower --model\.token_budget"):
        swim("fit", *tiny_chain.grpo_args, "--model.max_new_tokens=900", "--model.token_budget=256")
    assert tried == [900]
