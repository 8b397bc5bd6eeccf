"""Estimate an ASAP GRPO epoch of Qwen3-4B on an H100, from counted operations and memory traffic. No GPU is used."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch

from benchmarks.job import GROUP_SIZE
from benchmarks.models import QWEN3_4B
from swim.core.batches import by_task, chunks, shuffled_batches
from swim.domains.essays.asap.data import AsapDataModule
from swim.lm.backbone import Backbone
from swim.lm.chat import ChatRenderer
from swim.lm.memory import Footprint
from swim.lm.sequences import Tokens
from swim.lm.tree import pack

FLOPS = 0.4 * 989e12
"""Assumed: 40% of an H100 SXM's peak in bfloat16."""
BANDWIDTH = 0.7 * 3.35e12
"""Assumed: 70% of its peak bytes a second."""
STEP_OVERHEAD = 36 * 20 * 2e-6
"""Assumed: a captured decoding step has 20 kernels a layer, each with 2 microseconds beyond its memory traffic."""

PROMPTS, LONGEST_ESSAY = 4, 1024
"""Of an update in the paper's recipe."""
FORWARD, TRAINING = (1, 1), (3, 4.5)
"""Forward passes' worth of matrix products and of attention. Training recomputes its forward pass."""

Group = tuple[Tokens, list[int]]
"""A prompt, and the lengths of its rollouts."""


@dataclass
class Costs:
    footprint: Footprint

    def passes(self, tokens: int, pairs: int, labels: int, *kinds: tuple[float, float]) -> float:
        """Seconds for passes over `tokens`, in which `pairs` of a query and a key meet."""
        text = self.footprint.text
        head = text.vocab_size * text.hidden_size
        products = 2 * tokens * (self.footprint.weights / 2 - head + self.footprint.adapter_size) + 2 * labels * head
        attention = 4 * pairs * text.num_hidden_layers * self.footprint.query_width
        return sum(linear * products + attended * attention for linear, attended in kinds) / FLOPS

    def sampling(self, groups: Sequence[Group]) -> float:
        """Each step reads all weights, and each unfinished rollout's keys and values. The longest sets the steps."""
        steps = max(length for _, lengths in groups for length in lengths)
        slots = sum(_pairs(len(prompt), length) for prompt, lengths in groups for length in lengths)
        traffic = steps * self.footprint.weights + slots * self.footprint.kv_token
        return self.passes(*_shared_prompts(groups), 0, FORWARD) + traffic / BANDWIDTH + steps * STEP_OVERHEAD

    def swim(self, groups: Sequence[Group], old_pass: bool) -> float:
        """The reference pass and training, with each prefix once. Its attention is recomputed once more."""
        tokens, pairs = _shared_prompts(groups)
        labels = sum(sum(lengths) for _, lengths in groups)
        pairs += sum(_pairs(len(prompt), length) for prompt, lengths in groups for length in lengths)
        return self.passes(tokens + labels, pairs, labels, *[FORWARD] * (1 + old_pass), TRAINING, (0, 1))

    def trl(self, groups: Sequence[Group]) -> float:
        """Every sequence whole and padded. With vLLM, TRL always makes a pass for the old log-probabilities."""
        rows, labels = len(groups) * GROUP_SIZE, sum(sum(lengths) for _, lengths in groups)
        width = max(len(prompt) for prompt, _ in groups) + max(max(lengths) for _, lengths in groups)
        return self.passes(rows * width, rows * _pairs(0, width), labels, FORWARD, FORWARD, TRAINING)


def _pairs(before: int, length: int) -> int:
    return length * before + length * (length + 1) // 2


def _shared_prompts(groups: Sequence[Group]) -> tuple[int, int]:
    positions = pack(sorted(prompt for prompt, _ in groups)).positions
    return len(positions), sum(positions) + len(positions)


def epoch(costs: Costs, updates: list[list[Group]], at_once: int) -> dict[str, float]:
    """With the rollouts of `at_once` updates sampled together, on both sides, by the same engine."""
    sampling = sum(costs.sampling([group for update in part for group in update]) for part in chunks(updates, at_once))
    swim = sampling + sum(costs.swim(update, old_pass=at_once > 1) for update in updates)
    trl = sampling + sum(map(costs.trl, updates))
    seconds = {"sampling": sampling, "swim": swim, "trl": trl}
    each = {f"{name}_seconds_an_update": total / len(updates) for name, total in seconds.items()}
    return {"updates": len(updates), "sampled_at_once": at_once, **each, "swim_hours": swim / 3600, "ratio": trl / swim}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="The ASAP download.")
    data, chat, rng = AsapDataModule(path=parser.parse_args().data), ChatRenderer.load(Backbone()), Random(0)
    train = data.examples("train")
    lengths = {
        task: [min(len(chat.completion(example.text)), LONGEST_ESSAY) for example in pool]
        for task, pool in by_task(train).items()
    }
    updates = [
        [
            (chat.prompt(data.prompter.messages(e, data.rubric)), rng.choices(lengths[e.task], k=GROUP_SIZE))
            for e in batch
        ]
        for batch in shuffled_batches(train, PROMPTS, data.tasks_per_batch, seed=0)
    ]
    costs = Costs(Footprint(QWEN3_4B.config(), torch.bfloat16))
    print(json.dumps({"estimate": [epoch(costs, updates, at_once) for at_once in (1, 8)]}, indent=1))


if __name__ == "__main__":
    main()
