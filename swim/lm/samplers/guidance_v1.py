"""Token guidance for vLLM's first model runner, which its CPU build still uses. Only vLLM imports this module."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from vllm.v1.sample.logits_processor import LogitsProcessor
from vllm.v1.sample.logits_processor.builtin import process_dict_updates

from swim.lm.samplers import guidance


class TokenGuidance(LogitsProcessor):
    """Gives each row of the batch a slot, and drives the GPU's processor as the GPU's runner does."""

    validate_params = guidance.TokenGuidance.validate_params

    def __init__(self, vllm_config: Any, device: torch.device, is_pin_memory: bool) -> None:
        self.rows = vllm_config.scheduler_config.max_num_seqs
        # Twice as many slots as rows: new requests arrive before those that have ended are taken out.
        states = SimpleNamespace(
            max_num_reqs=2 * self.rows + 1, vocab_size=vllm_config.model_config.get_vocab_size(), device=device
        )
        self.processor = guidance.TokenGuidance(vllm_config, states)
        self.slots: dict[int, int] = {}

    def is_argmax_invariant(self) -> bool:
        return False

    def update_state(self, batch_update: Any) -> None:
        process_dict_updates(self.slots, batch_update, self._admit)

    def _admit(self, params: Any, *_: object) -> int:
        slot = min(set(range(1, 2 * self.rows + 1)) - set(self.slots.values()))
        self.processor.add_request(slot, params)
        return slot

    def apply(self, logits: Tensor) -> Tensor:
        slots = torch.tensor([self.slots.get(row, 0) for row in range(len(logits))], device=logits.device)
        return self.processor.apply(logits, SimpleNamespace(expanded_idx_mapping=slots))
