import json

import numpy as np
import pytest
import torch

from swim.core.prompter import TokenBias
from swim.lm.head import bias_row
from swim.lm.logprobs import backpropagate
from swim.lm.samplers.wire import BIAS_ARGUMENT, decode_bias, encode_bias
from tests.lm.oracle import adapted, branching_sequences, plain_logprobs, stock_copy
from tests.lm.sampler_checks import biased


@pytest.mark.parametrize("architecture", ["llama", "gemma2"])
def test_logprobs_and_gradients_under_a_bias_are_the_plain_ones(tiny_model, tmp_path, architecture):
    lm, sequences = adapted(tiny_model(architecture)), biased(branching_sequences())
    stock = stock_copy(lm, tmp_path)
    expected = plain_logprobs(stock, sequences, 0.8, lm.chat.stop_ids)
    expected.sum().backward()
    found = backpropagate(lm, sequences, lambda logprobs, _: logprobs.sum(), 200, 0.8)
    torch.testing.assert_close(found, expected.detach(), atol=2e-4, rtol=0)
    gradients = {name: parameter.grad for name, parameter in stock.named_parameters()}
    for name, parameter in lm.adapter_parameters().items():
        torch.testing.assert_close(parameter.grad, gradients[name], atol=5e-3, rtol=1e-3)


def test_a_bias_reaches_vllm_whole_even_beyond_1024_tokens():
    bias = TokenBias(np.arange(0, 150_000, 7), np.random.default_rng(0).normal(0, 2, 21_429))
    sent = json.loads(json.dumps(encode_bias(bias)))
    expected = torch.zeros(150_000)
    expected[::7] = torch.tensor(bias.values)
    assert torch.equal(bias_row(decode_bias(sent), 150_000), expected)
    assert torch.equal(bias_row(decode_bias(sent), 100), expected[:100])
    assert decode_bias(encode_bias(None)) is None and decode_bias({"other": 1}) is None


@pytest.mark.parametrize("value", ["not base64!", "AAAA", 3, [1, 2]])
def test_a_malformed_bias_raises_what_a_server_turns_into_a_refusal(value):
    with pytest.raises(ValueError):
        decode_bias({BIAS_ARGUMENT: value})
