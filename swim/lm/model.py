"""One base model in memory, with named LoRA adapters on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch
from peft import set_peft_model_state_dict
from torch import Tensor, nn
from transformers import GenerationConfig

from swim.core.runs import ADAPTER_WEIGHTS
from swim.lm.adapters import with_new_adapter, with_saved_adapter
from swim.lm.architectures import shares_prefixes
from swim.lm.backbone import Backbone
from swim.lm.blocks import Blocks
from swim.lm.chat import ChatRenderer
from swim.lm.head import Decoding, bias_row
from swim.lm.sequences import Request, Tokens, TokenSequence
from swim.lm.vision import Sight
from swim.lm.weights import read_tensors, save_pretrained

POLICY = "default"
"""The adapter that trains. PEFT saves the one of this name at the top of the folder."""


class LanguageModel:
    """A frozen chat model with a trainable float32 adapter: a new one, or the one saved in `adapter`."""

    def __init__(
        self, backbone: Backbone, device: torch.device, dtype: torch.dtype, adapter: Path | str | None = None
    ) -> None:
        self.backbone = backbone = backbone.pinned()
        self.chat = ChatRenderer.load(backbone)
        self.causal_lm = backbone.load(device, dtype)
        self.config = self.causal_lm.config.get_text_config()
        self.dtype = dtype
        self.decoder = self.causal_lm.get_decoder()
        self.sight = Sight(self.chat.vision, self.causal_lm) if self.chat.vision else None
        # Left in place, the checkpoint's top-k, temperature and penalties would fill in whatever a call leaves unset.
        self.causal_lm.generation_config = GenerationConfig()

        if adapter is None:
            lora = {"r": backbone.lora_rank, "lora_alpha": backbone.lora_alpha, "lora_dropout": backbone.lora_dropout}
            self.network = with_new_adapter(self.causal_lm, backbone.revision, **lora)
        else:
            self.network = with_saved_adapter(self.causal_lm, adapter)
        self.shares_prefixes = shares_prefixes(self.causal_lm.config)
        self.checkpointing = False

    def frozen(self) -> LanguageModel:
        self.network.eval().requires_grad_(False)
        return self

    @property
    def device(self) -> torch.device:
        return self.causal_lm.device

    @property
    def active_adapter(self) -> str:
        return self.network.active_adapter

    def tensor(self, values: object, dtype: torch.dtype = torch.long) -> Tensor:
        return torch.tensor(values, dtype=dtype, device=self.device)

    def last_position(self, prompt: Tokens) -> int:
        return self.sight.positions(prompt)[-1][0] if self.sight else len(prompt) - 1

    def decoding(self, texts: Sequence[Request | TokenSequence], temperature: float) -> Decoding:
        biases = None
        if any(text.bias for text in texts):
            vocabulary = len(self.causal_lm.get_output_embeddings().weight)
            biases = torch.stack([bias_row(text.bias, vocabulary) for text in texts]).to(self.device)
        min_tokens = self.tensor([text.min_tokens for text in texts])
        return Decoding(temperature, self.tensor(self.chat.stop_ids), min_tokens, biases)

    def adapter_parameters(self, adapter: str = POLICY) -> dict[str, nn.Parameter]:
        """By name, and not by `requires_grad`, which PEFT changes whenever it switches adapters."""
        return {name: p for name, p in self.network.named_parameters() if "lora_" in name and f".{adapter}." in name}

    def checkpoint_activations(self) -> None:
        self.checkpointing = True
        if not self.shares_prefixes:
            enable = getattr(self.causal_lm, "activation_checkpointing_enable", None)  # renamed within transformers 5
            (enable or self.causal_lm.gradient_checkpointing_enable)({"use_reentrant": False})

    def copy_adapter(self, name: str) -> None:
        """Add a frozen copy of the policy as it is now."""
        self.network.add_adapter(name, replace(self.network.peft_config[POLICY]))
        for copy, original in zip(
            self.adapter_parameters(name).values(), self.adapter_parameters().values(), strict=True
        ):
            copy.data = original.detach().clone()
        self._activate(POLICY)

    def load_policy(self, folder: Path) -> None:
        set_peft_model_state_dict(self.network, read_tensors(folder / ADAPTER_WEIGHTS, str(self.device)), POLICY)

    @contextmanager
    def using(self, adapter: str) -> Iterator[None]:
        """Run with another adapter, frozen. No backward pass may be pending: checkpointed layers would use it."""
        self._activate(adapter)
        try:
            yield
        finally:
            self._activate(POLICY)

    def _activate(self, adapter: str) -> None:
        training = self.network.training
        self.network.set_adapter(adapter, inference_mode=adapter != POLICY)
        self.network.train(training)  # PEFT changes the adapters' modes as it switches

    def save_adapter(self, folder: Path) -> None:
        """Write the active adapter as plain PEFT files; PEFT puts any but the policy in a folder of its name."""
        save_pretrained(self.network, folder, selected_adapters=[self.active_adapter], save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # a model card with every field blank

    @property
    def blocks(self) -> Blocks:
        return Blocks(self.decoder, self.active_adapter, self.checkpointing, self.sight)

    def own_precision(self) -> torch.autocast:
        """The weights already have the type to compute in, so a trainer's autocast could only add casts."""
        return torch.autocast(self.device.type, enabled=False)
