"""What a run will ask of its sampler and its device, known before any weights are loaded."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import psutil
import torch

from swim.core.batches import by_task
from swim.core.data import SwimDataModule
from swim.lm.architectures import PADDED_ARCHITECTURES, shares_prefixes
from swim.lm.backbone import Backbone
from swim.lm.chat import ChatRenderer
from swim.lm.memory import ADAPTER_BYTES, Footprint
from swim.lm.model import LanguageModel
from swim.lm.sequences import Request, Tokens

PROMPTS_MEASURED = 500
"""Of a large corpus, beside the first of each task."""


@dataclass(frozen=True)
class Workload:
    """`request` stands for the largest that the sampler will get."""

    backbone: Backbone
    chat: ChatRenderer
    device: torch.device
    dtype: torch.dtype
    request: Request
    guided: bool
    training: int = 0
    """Peak bytes of an update; 0 if nothing is trained."""

    @classmethod
    def of_requests(cls, lm: LanguageModel, requests: Sequence[Request]) -> Workload:
        largest = max(requests, key=lambda request: len(request.prompt) + request.max_tokens)
        return cls(lm.backbone, lm.chat, lm.device, lm.dtype, largest, any(request.bias for request in requests))

    @property
    def longest(self) -> int:
        return min(len(self.request.prompt) + self.request.max_tokens, self.chat.context_length)

    @cached_property
    def footprint(self) -> Footprint | None:
        """None for an architecture whose memory cannot be estimated. The sizes below are then 0."""
        config = self.backbone.config()
        known = shares_prefixes(config) or config.model_type in PADDED_ARCHITECTURES
        adapter = self.backbone.lora_rank, self.backbone.lora_dropout
        return Footprint(config, self.dtype, self.backbone.quantization, *adapter) if known else None

    @property
    def resident(self) -> int:
        """Bytes that the model holds on to while it is sampled from."""
        return self.footprint.weights + self.footprint.adapter_size * ADAPTER_BYTES if self.footprint else 0

    @cached_property
    def plain_weights(self) -> int:
        """Bytes of the weights without quantisation, as samplers hold them."""
        return Footprint(self.backbone.config(), self.dtype).weights if self.footprint else 0

    @property
    def capacity(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.get_device_properties(self.device).total_memory
        return psutil.virtual_memory().total


def longest_prompt(chat: ChatRenderer, data: SwimDataModule) -> Tokens:
    examples = data.corpus.examples
    some = [*examples[:: len(examples) // PROMPTS_MEASURED + 1], *(pool[0] for pool in by_task(examples).values())]
    chats = ((data.prompter.messages(example, data.rubric), example) for example in some)
    messages, example = max(chats, key=lambda pair: sum(len(message["content"]) for message in pair[0]))
    return chat.prompt(messages, data.prompter.picture(example))


def is_guided(data: SwimDataModule) -> bool:
    prompter, train = copy(data.prompter), data.examples("train")
    prompter.fit_guidance(train, data.rubric, lambda text: [0])
    return bool(train and prompter.token_bias(train[0], data.rubric))


def gigabytes(count: float) -> str:
    return f"{count / 1e9:.3g} GB"
