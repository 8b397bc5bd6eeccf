import pytest
import torch
from torch.testing import assert_close

from swim.lm import attention, head
from swim.lm.attention import BlockAttention, branch_attention
from swim.lm.logprobs import _Batch, backpropagate, token_logprobs
from swim.lm.tree import pack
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


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_gpu_attention_gives_the_cpu_attentions_results(dtype):
    packing = pack(sorted((7,) * 5 + s.prompt + s.completion for s in SEQUENCES), depth=5)
    length = len(packing.tokens)
    inputs = [torch.randn(h, n, 8, dtype=dtype, requires_grad=True) for h, n in ((4, length), *[(2, length + 5)] * 2)]
    upstream = torch.randn(length, 4, 8, dtype=dtype)
    outputs = [attend(*inputs, packing.branches, 0.3) for attend in (branch_attention, BlockAttention.apply)]
    assert_close(*outputs, atol=1e-5, rtol=0)
    assert_close(*(torch.autograd.grad(output, inputs, upstream) for output in outputs), atol=1e-4, rtol=0)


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
