from dataclasses import replace

import numpy as np
import pytest
import torch

from swim import UserError
from swim.core.protocols import TokenBias
from swim.lm.logprobs import backpropagate
from swim.lm.samplers.builtin import BuiltinSampler
from swim.lm.samplers.vllm import VLLMSampler
from tests.lm.oracle import adapted, branching_sequences, plain_logprobs, stock_copy
from tests.lm.sampler_checks import REQUESTS, largest_gap


def biased(texts):
    """Every third is left alone."""
    rng = np.random.default_rng(0)
    biases = (TokenBias(rng.choice(768, 300, replace=False), rng.normal(0, 2, 300)) for _ in texts)
    return [replace(text, bias=next(biases)) if i % 3 else text for i, text in enumerate(texts)]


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


@pytest.mark.parametrize("architecture", ["llama", "gemma2"])
def test_the_sampler_draws_under_the_bias_that_the_trainer_scores_under(tiny_model, architecture):
    lm, requests = adapted(tiny_model(architecture)), biased(REQUESTS)
    drawn = BuiltinSampler().sample(lm, requests, 0.8)
    assert largest_gap(lm, requests, drawn, 0.8) < 1e-3
    assert largest_gap(lm, REQUESTS, drawn, 0.8) > 1


def test_vllm_refuses_a_bias_that_it_would_ignore(tiny_llama):
    with pytest.raises(UserError, match="BuiltinSampler"):
        VLLMSampler().sample(adapted(tiny_llama), biased(REQUESTS), 1.0)
