"""Which sampler serves a run, and how. The GPUs here are only sizes: no model is loaded onto one."""

import os
import stat
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig, Qwen3Config

from swim import AutoSampler, UserError, VLLMSampler, VLLMServerSampler
from swim.lm.architectures import PADDED_ARCHITECTURES
from swim.lm.backbone import Backbone
from swim.lm.chat import ChatRenderer
from swim.lm.samplers import vllm
from swim.lm.samplers.workload import Workload
from swim.lm.sequences import Request
from tests.chat_server import chat_server
from tests.lm.oracle import adapted

QWEN3_4B = {"hidden_size": 2560, "intermediate_size": 9728, "num_hidden_layers": 36, "num_key_value_heads": 8}


@pytest.fixture
def workload(tiny_llama, tmp_path, monkeypatch):
    """Guided rollouts from a model of 8 GB."""
    Qwen3Config(**QWEN3_4B, tie_word_embeddings=True).save_pretrained(tmp_path)
    chat = ChatRenderer.load(Backbone(str(tiny_llama)))
    chat.context_length = 40960
    monkeypatch.setattr(vllm, "find_spec", lambda _: True)

    def on_gpu(gigabytes, training=20, prompt=1000, **options):
        monkeypatch.setattr(Workload, "capacity", gigabytes * 1e9)
        backbone, request = Backbone(str(tmp_path), **options), Request((5,) * prompt, 0, 1000)
        return Workload(backbone, chat, torch.device("cuda"), torch.bfloat16, request, True, training * 1e9)

    return on_gpu


def chosen_for(workload):
    (sampler := AutoSampler()).settle(workload)
    return str(sampler)


def test_auto_takes_vllm_where_it_can_serve_and_else_says_why_not(workload, monkeypatch):
    assert chosen_for(workload(80)).startswith("VLLMSampler")
    assert chosen_for(workload(24, quantization="nf4")).startswith("VLLMSampler")
    assert chosen_for(workload(20)).startswith("BuiltinSampler (automatic: The vLLM engine needs 11.3 GB")
    assert "up to rank 512" in chosen_for(workload(80, lora_rank=1024))
    on_cpu = replace(workload(80), device=torch.device("cpu"))
    assert chosen_for(on_cpu) == "BuiltinSampler (automatic: the model is not on a GPU)"
    monkeypatch.setattr(vllm, "find_spec", lambda _: None)
    assert chosen_for(workload(80)).startswith("BuiltinSampler (automatic: The vLLM sampler is not installed")


def test_auto_chooses_once(workload):
    sampler = AutoSampler()
    assert sampler.settle(workload(80)) is sampler.settle(workload(20))


def test_the_engine_sleeps_only_if_an_update_needs_its_room(workload):
    assert [VLLMSampler().sleeps(workload(80, training)) for training in (0, 20, 50)] == [False, False, True]
    assert VLLMSampler(sleep=True).sleeps(workload(80, 20))
    with pytest.raises(UserError, match="beside the model's 50 GB"):
        VLLMSampler(sleep=False).settle(workload(80, 50))


@pytest.mark.parametrize("architecture", [*sorted(PADDED_ARCHITECTURES - {"qwen3_vl_text"}), "mamba"])
def test_an_architecture_is_estimated_or_else_given_all_the_room(workload, tmp_path, architecture):
    AutoConfig.for_model(architecture, num_hidden_layers=2).save_pretrained(tmp_path)
    load = workload(80, training=0)
    assert VLLMSampler().settle(load).sleeps(load) == (architecture == "mamba")
    assert architecture == "mamba" or load.footprint.training(1024, 2000, False) > load.resident > 0


def test_the_engines_context_grows_with_the_prompts(workload):
    assert 20_000 < VLLMSampler().context(workload(80, prompt=19_000)) <= 40960


def test_the_engine_is_told_the_trainers_gpu_and_the_launchers_variables_are_kept(monkeypatch):
    monkeypatch.setattr(vllm.dist, "is_initialized", lambda: True)
    monkeypatch.setattr(vllm.dist, "get_rank", lambda: 5)
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.delenv("RANK", raising=False)
    with vllm._launched_on(torch.device("cuda", 3)):
        assert (os.environ["RANK"], os.environ["LOCAL_RANK"]) == ("5", "3")
    assert (os.environ.get("RANK"), os.environ["LOCAL_RANK"]) == (None, "1")


@pytest.mark.parametrize(("parent", "expected"), [(0o770, {0o750, 0o640}), (0o755, {0o755, 0o644}), (None, {0o700})])
def test_a_server_may_read_an_adapter_if_it_may_read_the_adapter_dir(tiny_llama, tmp_path, parent, expected):
    modes = set()

    def answer(body):
        if folder := body.get("lora_path"):
            paths = [Path(folder), *(Path(folder).iterdir() if parent else ())]
            modes.update(stat.S_IMODE(path.stat().st_mode) for path in paths)
        return 200, {}

    tmp_path.chmod(parent or 0o700)
    with chat_server(answer) as server:
        VLLMServerSampler(server.url, tmp_path if parent else None).sample(adapted(tiny_llama), [], 1.0)
    assert modes == expected
