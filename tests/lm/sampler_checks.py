"""What holds for every sampler. Run as a module, it checks real vLLM on the model folder given."""

import sys

import torch

from swim.lm.logprobs import token_logprobs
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


def stops_often(lm):
    lm.chat.stop_ids = [lm.chat.end_id, *range(700, 768)]
    return lm


def largest_gap(lm, requests, completions, temperature):
    pairs = zip(requests, completions, strict=True)
    sequences = [TokenSequence(r.prompt, c.tokens, r.min_tokens, r.bias) for r, c in pairs]
    sampled = torch.tensor([value for completion in completions for value in completion.logprobs])
    return (token_logprobs(lm, sequences, 500, temperature).cpu() - sampled).abs().max()


def assert_follows_the_trainer(sampler, lm):
    stops_often(lm).copy_adapter("reference")
    for temperature in (0.6, 1.3, 1.0):
        before = sampler.sample(lm, REQUESTS, temperature)
        assert largest_gap(lm, REQUESTS, before, temperature) < 1e-3
    assert {completion.finished for completion in before} == {True, False}
    for request, completion in zip(REQUESTS, before, strict=True):
        assert request.min_tokens < len(completion.tokens) <= request.max_tokens
        assert not set(completion.tokens[:-1]) & set(lm.chat.stop_ids)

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
    vllm = VLLMSampler(engine=CPU_ENGINE if device == "cpu" else {})
    with torch.autocast(device, torch.bfloat16):  # as in a training step; the engine must not take it up
        vllm.sample(model, REQUESTS[:1], 1.0)
    assert torch.equal(torch.get_rng_state(), state)
    assert_follows_the_trainer(vllm, model)
    print("vLLM follows the trainer")
