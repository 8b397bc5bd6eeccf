"""Token guidance inside vLLM, whose own `logit_bias` holds too few tokens. Only vLLM imports this module."""

from typing import Any

import torch
from torch import Tensor
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

from swim.lm.head import add_biases, bias_row
from swim.lm.samplers.wire import decode_bias


class TokenGuidance(LogitsProcessor):
    """Keeps a row of biases for each of the engine's request slots. vLLM applies the temperature afterwards."""

    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        self.biases = torch.zeros(req_states.max_num_reqs, req_states.vocab_size, device=req_states.device)

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        decode_bias(sampling_params.extra_args)

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        bias = decode_bias(sampling_params.extra_args)
        self.biases[req_idx] = bias_row(bias, self.biases.shape[1])  # always, as the slot may have been another's
        return bias is not None

    def apply(self, logits: Tensor, ctx: Any) -> Tensor:
        return add_biases(logits, self.biases, ctx.expanded_idx_mapping)
