from dataclasses import replace
from unittest.mock import patch

import pytest
import torch
from peft.tuners.lora import LoraLayer
from torch.testing import assert_close

from benchmarks.gpu.stand_in import flash_on_cpu
from swim.lm import attention, flash, head
from swim.lm.logprobs import _Batch, backpropagate, token_logprobs
from tests.lm.oracle import adapted, branching_sequences, plain_logprobs, stock_copy

SEQUENCES = branching_sequences()
WEIGHTS = torch.randn(sum(len(s.completion) for s in SEQUENCES), generator=torch.Generator().manual_seed(0))


def weighted(logprobs, places):
    return (logprobs * WEIGHTS.to(places.device)[places]).sum()


def assert_same_gradients(lm, stock, tolerance=1e-4):
    expected = dict(stock.named_parameters())
    assert lm.adapter_parameters()
    for name, parameter in lm.adapter_parameters().items():
        assert (parameter.grad.cpu() - expected[name].grad).norm() < tolerance * expected[name].grad.norm(), name


def stock_result(lm, folder, temperature=1.0):
    stock = stock_copy(lm, folder)
    expected = plain_logprobs(stock, SEQUENCES, temperature, lm.chat.stop_ids)
    (expected * WEIGHTS).sum().backward()
    return stock, expected.detach()


@pytest.mark.parametrize("checkpointing", [False, True])
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3", "mistral"])
def test_tree_equals_a_plain_pass_at_any_budget(tiny_model, tmp_path, architecture, checkpointing):
    lm = adapted(tiny_model(architecture, **({"sliding_window": None} if architecture == "mistral" else {})))
    assert lm.shares_prefixes
    if checkpointing:
        lm.checkpoint_activations()
    stock, expected = stock_result(lm, tmp_path, temperature=0.7)
    for budget in (1, 60, 300, 100_000):
        lm.network.zero_grad()
        assert_close(backpropagate(lm, SEQUENCES, weighted, budget, 0.7), expected, atol=1e-4, rtol=0)
        assert_close(token_logprobs(lm, SEQUENCES, budget, 0.7), expected, atol=1e-4, rtol=0)
        assert_same_gradients(lm, stock)


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3"])
def test_two_checkpointed_forwards_before_one_backward(tiny_model, tmp_path, architecture):
    lm = adapted(tiny_model(architecture))
    lm.checkpoint_activations()
    stock, _ = stock_result(lm, tmp_path)
    [(first, first_places)] = _Batch(lm, SEQUENCES[:5], 1.0).micro_batches(100_000)
    [(second, second_places)] = _Batch(lm, SEQUENCES[5:], 1.0).micro_batches(100_000)
    (weighted(first, first_places) + weighted(second, second_places + len(first))).backward()
    assert_same_gradients(lm, stock)


@pytest.mark.parametrize("architecture", ["mistral", "gemma2"])
def test_sliding_windows_take_the_plain_path(tiny_model, tmp_path, architecture):
    options = {"attn_logit_softcapping": None} if architecture == "gemma2" else {}
    lm = adapted(tiny_model(architecture, sliding_window=16, **options))
    assert not lm.shares_prefixes
    stock, expected = stock_result(lm, tmp_path)
    assert_close(backpropagate(lm, SEQUENCES, weighted, 300), expected, atol=1e-4, rtol=0)
    assert_same_gradients(lm, stock)


def test_small_blocks_and_chunks_change_nothing(tiny_llama, tmp_path, monkeypatch):
    monkeypatch.setattr(attention, "BLOCK", 17)
    monkeypatch.setattr(attention, "KEPT_WEIGHTS", 20_000)
    monkeypatch.setattr(head, "CACHED_ROWS", 4)
    monkeypatch.setitem(head.CHUNK_LOGITS, "cpu", 5000)
    lm = adapted(tiny_llama)
    stock, expected = stock_result(lm, tmp_path)
    assert_close(backpropagate(lm, SEQUENCES, weighted, 300), expected, atol=1e-4, rtol=0)
    assert_same_gradients(lm, stock)


@pytest.mark.parametrize(("checkpointing", "most_copies"), [(False, flash.MOST_COPIES), (True, 700)])
def test_the_gpus_attention_equals_a_plain_pass(tiny_model, tmp_path, monkeypatch, checkpointing, most_copies):
    monkeypatch.setattr(flash, "MOST_COPIES", most_copies)
    monkeypatch.setattr(attention, "BlockAttention", None)
    lm = adapted(tiny_model("qwen3"))
    lm.checkpointing = checkpointing
    stock, expected = stock_result(lm, tmp_path)
    for budget in (1, 300, 100_000):
        lm.network.zero_grad()
        with flash_on_cpu():
            assert_close(backpropagate(lm, SEQUENCES, weighted, budget), expected, atol=1e-4, rtol=0)
            assert_close(token_logprobs(lm, SEQUENCES, budget), expected, atol=1e-4, rtol=0)
        assert_same_gradients(lm, stock)


def test_the_gpus_attention_is_one_call_a_layer(tiny_llama):
    lm = adapted(tiny_llama)
    with flash_on_cpu(), patch.object(flash, "varlen_attn", wraps=flash.varlen_attn) as kernel:
        token_logprobs(lm, SEQUENCES, 100_000)
    assert kernel.call_count == lm.config.num_hidden_layers


@pytest.mark.parametrize("checkpointing", [False, True])
@pytest.mark.parametrize(("quantization", "dropout"), [("nf4", 0), (None, 0.3), ("nf4", 0.3)])
def test_nf4_and_dropout_give_pefts_gradient_without_its_layers(tiny_model, quantization, dropout, checkpointing):
    """One sequence from one seed gets the same masks on both sides."""
    lm = adapted(tiny_model("qwen2"), quantization=quantization, lora_dropout=dropout)
    lm.checkpointing, sequence = checkpointing, max(SEQUENCES, key=lambda s: len(s.completion))
    parameters = list(lm.adapter_parameters().values())
    torch.manual_seed(1)
    logits = lm.network(lm.tensor([sequence.prompt + sequence.completion[:-1]])).logits[0, len(sequence.prompt) - 1 :]
    expected = -torch.nn.functional.cross_entropy(logits, lm.tensor(sequence.completion), reduction="none")
    gradient = torch.autograd.grad(expected.sum(), parameters)
    for layer in lm.network.modules():
        if isinstance(layer, LoraLayer):
            layer.forward = None
    torch.manual_seed(1)
    found = backpropagate(lm, [replace(sequence, min_tokens=0)], lambda logprobs, _: logprobs.sum(), 1000)
    assert_close(found, expected, atol=1e-4, rtol=0)
    assert_close([parameter.grad for parameter in parameters], list(gradient), atol=1e-3, rtol=1e-3)


def test_models_outside_the_tree_avoid_cudnns_attention(tiny_model):
    lm, allowed = adapted(tiny_model("mistral", sliding_window=16)), []
    lm.decoder.register_forward_hook(lambda *_: allowed.append(torch.backends.cuda.cudnn_sdp_enabled()))
    backpropagate(lm, SEQUENCES[:1], weighted, 300)
    token_logprobs(lm, SEQUENCES[:1], 300)
    assert allowed == [False, False]


@pytest.mark.parametrize(
    ("device", "dtype", "tolerance"),
    [
        ("cpu", torch.bfloat16, 0.08),
        pytest.param("cuda", torch.float32, 1e-3, marks=pytest.mark.gpu),
        pytest.param("cuda", torch.bfloat16, 0.08, marks=pytest.mark.gpu),
    ],
)
def test_other_devices_and_types_stay_near_float32(tiny_model, tmp_path, device, dtype, tolerance):
    lm = adapted(tiny_model("qwen3"), device, dtype)
    stock, expected = stock_result(lm, tmp_path)
    assert (backpropagate(lm, SEQUENCES, weighted, 300).cpu() - expected).abs().mean() < tolerance
    assert_same_gradients(lm, stock, tolerance)


def test_nf4_gradients_survive_a_validation_pass(tiny_llama):
    lm = adapted(tiny_llama, dtype=torch.bfloat16, quantization="nf4")

    def gradient():
        lm.network.train().zero_grad()
        backpropagate(lm, SEQUENCES, weighted, 300)
        return torch.cat([p.grad.flatten() for p in lm.adapter_parameters().values()])

    before = gradient()
    lm.network.eval()
    token_logprobs(lm, SEQUENCES, 300)
    assert before.norm() > 0
    assert_close(gradient(), before)
