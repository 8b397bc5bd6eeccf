"""What holds for every sampler. Run as a module, it checks real vLLM on the model folder given."""

import os
import sys
from dataclasses import replace

import numpy as np
import torch

from swim.core.prompter import TokenBias
from swim.lm.logprobs import token_logprobs
from swim.lm.samplers.builtin import BuiltinSampler
from swim.lm.samplers.vllm import VLLMSampler
from swim.lm.sequences import Request, TokenSequence
from tests.lm.oracle import adapted, branching_sequences, shake

# Prompts are longer than a cache block, so that a stale prefix would show.
REQUESTS = [Request(s.prompt, seed, 12 + seed, s.min_tokens * 2) for seed, s in enumerate(branching_sequences())]
CPU_ENGINE = {
    "enforce_eager": True,
    "kv_cache_memory_bytes": 1 << 27,
    "gpu_memory_utilization": 0.05,
    "block_size": 32,
    "enable_chunked_prefill": False,
}


class Unguided(BuiltinSampler):
    """Like a server that was started without the logits processor."""

    needs_trial = True

    def sample(self, lm, requests, temperature):
        return super().sample(lm, [replace(request, bias=None) for request in requests], temperature)


def biased(texts):
    """Every third is left alone."""
    rng = np.random.default_rng(0)
    biases = (TokenBias(rng.choice(768, 300, replace=False), rng.normal(0, 2, 300)) for _ in texts)
    return [replace(text, bias=next(biases)) if i % 3 else text for i, text in enumerate(texts)]


def stops_often(lm):
    lm.chat.stop_ids = [lm.chat.end_id, *range(700, 768)]
    return lm


def largest_gap(lm, requests, completions, temperature):
    pairs = zip(requests, completions, strict=True)
    sequences = [TokenSequence(r.prompt, c.tokens, r.min_tokens, r.bias) for r, c in pairs]
    sampled = torch.tensor([value for completion in completions for value in completion.logprobs])
    return (token_logprobs(lm, sequences, 500, temperature).cpu() - sampled).abs().max()


def assert_guides_like_the_builtin_sampler(sampler, lm):
    requests = biased(REQUESTS)
    drawn = sampler.sample(lm, requests, 0.8)
    assert largest_gap(lm, requests, drawn, 0.8) < 1e-3
    assert largest_gap(lm, REQUESTS, drawn, 0.8) > 1
    for own, builtin in zip(sampler.sample(lm, requests, 0), BuiltinSampler().sample(lm, requests, 0), strict=True):
        assert own.tokens == builtin.tokens
        np.testing.assert_allclose(own.logprobs, builtin.logprobs, atol=1e-3)


def assert_follows_the_trainer(sampler, lm):
    stops_often(lm).copy_adapter("reference")
    for temperature in (0.6, 1.3, 1.0):
        before = sampler.sample(lm, REQUESTS, temperature)
        assert largest_gap(lm, REQUESTS, before, temperature) < 1e-3
    assert {completion.finished for completion in before} == {True, False}
    for request, completion in zip(REQUESTS, before, strict=True):
        assert request.min_tokens < len(completion.tokens) <= request.max_tokens
        assert not set(completion.tokens[:-1]) & set(lm.chat.stop_ids)

    assert_guides_like_the_builtin_sampler(sampler, lm)

    shake(lm, seed=1)
    assert largest_gap(lm, REQUESTS, before, 1.0) > 0.1
    assert largest_gap(lm, REQUESTS, sampler.sample(lm, REQUESTS, 1.0), 1.0) < 1e-3
    with lm.using("reference"):
        assert [c.tokens for c in sampler.sample(lm, REQUESTS, 1.0)] == [c.tokens for c in before]

    group = sampler.sample(lm, [Request(REQUESTS[0].prompt, seed, 8, 8) for seed in range(4)], 1.0)
    assert len({completion.tokens for completion in group}) == 4


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = adapted(sys.argv[1], device)
    state = torch.get_rng_state()
    # Fewer rows than requests, so that a request takes the place of another with a different bias.
    options = {"gpu_memory_utilization": 0.3, "engine": (CPU_ENGINE if device == "cpu" else {}) | {"max_num_seqs": 5}}
    vllm = VLLMSampler(**options)
    with torch.autocast(device, torch.bfloat16):  # as in a training step; the engine must not take it up
        vllm.sample(model, REQUESTS[:1], 1.0)
    assert torch.equal(torch.get_rng_state(), state)
    assert_follows_the_trainer(vllm, model)
    assert not {"RANK", "LOCAL_RANK"} & set(os.environ)

    quantized = adapted(sys.argv[1], device, quantization="nf4")
    drawn = VLLMSampler(**options).sample(quantized, REQUESTS, 1.0)  # also a second engine in one process
    assert largest_gap(quantized, REQUESTS, drawn, 1.0) < 1e-3
    assert largest_gap(adapted(sys.argv[1], device), REQUESTS, drawn, 1.0) > 0.1
    print("vLLM follows the trainer")
