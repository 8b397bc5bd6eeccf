import os
import subprocess
from pathlib import Path

import pytest
import torch
from transformers import GenerationConfig

from swim.lm.logprobs import token_logprobs
from swim.lm.samplers.builtin import BuiltinSampler
from swim.lm.sequences import Request, TokenSequence
from tests.lm.oracle import adapted, plain_logprobs, shake, stock_copy
from tests.lm.sampler_checks import REQUESTS, assert_follows_the_trainer, largest_gap, stops_often
from tests.tiny_models import write_chat_model
from tests.vllm_server import ENVIRONMENT


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3", "gemma2"])
def test_builtin_sampler_follows_the_trainer(tiny_model, architecture):
    lm = adapted(tiny_model(architecture))
    lm.checkpoint_activations()
    assert_follows_the_trainer(BuiltinSampler(max_rows=8), lm)
    assert all(module.training for module in lm.network.modules())


def test_vllm_sampler_follows_the_trainer(vllm_python, tmp_path):
    """In a process of its own: vLLM pins other versions, and takes over torch.distributed."""
    model = write_chat_model(tmp_path)
    GenerationConfig(do_sample=True, top_k=1, temperature=0.1, repetition_penalty=9.0).save_pretrained(model)
    result = subprocess.run(
        [vllm_python, "-m", "tests.lm.sampler_checks", str(model)],
        cwd=Path(__file__).parents[2],
        env=os.environ | ENVIRONMENT,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr[-4000:]
    assert "vLLM follows the trainer" in result.stdout


@pytest.mark.gpu
@pytest.mark.parametrize("cuda_graphs", [False, True])
def test_builtin_sampler_follows_the_trainer_on_a_gpu(tiny_model, cuda_graphs):
    assert_follows_the_trainer(BuiltinSampler(cuda_graphs=cuda_graphs), adapted(tiny_model("qwen3"), "cuda"))


@pytest.mark.parametrize(("dtype", "quantization", "gap"), [(torch.bfloat16, None, 0.15), (torch.float32, "nf4", 1e-3)])
def test_the_sampler_has_the_trainers_base_weights(tiny_llama, dtype, quantization, gap):
    lm = adapted(tiny_llama, dtype=dtype, quantization=quantization)
    assert largest_gap(lm, REQUESTS, BuiltinSampler().sample(lm, REQUESTS, 1.0), 1.0) < gap


def test_a_text_does_not_depend_on_its_batch(tiny_llama):
    lm = stops_often(adapted(tiny_llama))
    together = [completion.tokens for completion in BuiltinSampler().sample(lm, REQUESTS, 1.0)]
    assert together == [BuiltinSampler().sample(lm, [request], 1.0)[0].tokens for request in REQUESTS]


def test_greedy_equals_generate(tiny_llama, tmp_path):
    lm = adapted(tiny_llama)
    prompt = REQUESTS[0].prompt
    expected = stock_copy(lm, tmp_path).generate(torch.tensor([prompt]), max_new_tokens=20, do_sample=False)
    assert (
        list(BuiltinSampler().sample(lm, [Request(prompt, 0, 20)], 0)[0].tokens) == expected[0, len(prompt) :].tolist()
    )


@pytest.mark.parametrize("architecture", ["llama", "gemma2"])
def test_frequencies_follow_the_softmax_whatever_the_checkpoint_prefers(tmp_path, architecture):
    folder = write_chat_model(
        tmp_path / "model", architecture, initializer_range=0.3 if architecture == "llama" else 0.1
    )
    GenerationConfig(do_sample=True, top_k=1, temperature=0.1, repetition_penalty=9.0).save_pretrained(folder)
    lm = adapted(folder)
    draws = BuiltinSampler(max_rows=2000).sample(lm, [Request((5, 6, 7), seed, 1) for seed in range(2000)], 1.0)
    counts = torch.tensor([draw.tokens[0] for draw in draws]).bincount(minlength=768)
    expected = stock_copy(lm, tmp_path / "adapter")(torch.tensor([[5, 6, 7]])).logits[0, -1].softmax(-1)
    assert expected.max() < 0.6
    assert ((counts / 2000).cumsum(0) - expected.cumsum(0)).abs().max() < 0.04


def test_sampling_leaves_the_base_weights_bit_identical(tiny_llama):
    lm = adapted(tiny_llama, dtype=torch.bfloat16)
    before = {name: p.clone() for name, p in lm.network.named_parameters() if "lora_" not in name}
    for sync in range(100):
        BuiltinSampler().sample(shake(lm, 0.01, sync), [Request((5, 6), 0, 1)], 1.0)
    assert all(torch.equal(p, before[name]) for name, p in lm.network.named_parameters() if name in before)


def test_a_planned_text_ends_at_the_first_sentence_that_is_long_enough(tiny_llama):
    lm = adapted(tiny_llama)
    requests = [Request((5, 6), seed, 300, min_tokens=10) for seed in range(20)]
    finished = [c for c in BuiltinSampler().sample(lm, requests, 1.0) if c.finished]
    assert len(finished) > 10
    for completion in finished:
        *body, last = [lm.chat.tokenizer.decode([token]) for token in completion.tokens]
        assert len(body) >= 10
        assert last == "<|im_end|>" or last.rstrip("\"') \n")[-1] in ".!?"
        assert not any(piece.endswith((".", "!", "?")) for piece in body[10:])


def test_an_exported_adapter_gives_the_trainers_logprobs(tiny_llama, tmp_path):
    lm = adapted(tiny_llama)
    sequences = [TokenSequence((5, 6, 7), (8, 9, 10))]
    torch.testing.assert_close(token_logprobs(lm, sequences, 99), plain_logprobs(stock_copy(lm, tmp_path), sequences))
