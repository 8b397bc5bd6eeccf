"""One base model in memory, with named LoRA adapters on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model, set_peft_model_state_dict
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import GenerationConfig

from swim.core.errors import UserError
from swim.core.runs import ADAPTER_WEIGHTS
from swim.lm.adapters import plain_adapter
from swim.lm.backbone import Backbone, explained_loading
from swim.lm.blocks import Blocks
from swim.lm.chat import ChatRenderer
from swim.lm.head import Decoding
from swim.lm.sequences import Request, Tokens, TokenSequence
from swim.lm.vision import Sight

POLICY = "default"
"""The adapter that trains. PEFT saves the one of this name at the top of the folder."""

TREE_ARCHITECTURES = {"llama", "mistral", "qwen2", "qwen3", "qwen3_vl_text"}


def shares_prefixes(config: Any) -> bool:
    """Whether a prefix tree gives this model's exact outputs: full attention, and rotations fixed by position."""
    return (
        config.model_type in TREE_ARCHITECTURES
        and not getattr(config, "sliding_window", None)
        and not config.attention_dropout
        and config.rope_parameters["rope_type"] in ("default", "linear", "llama3", "yarn")
    )


class LanguageModel:
    """A frozen chat model with a trainable float32 adapter: a new one, or the one saved in `adapter`."""

    def __init__(
        self, backbone: Backbone, device: torch.device, dtype: torch.dtype, adapter: Path | str | None = None
    ) -> None:
        self.backbone = backbone = backbone.pinned()
        self.causal_lm = backbone.load(device, dtype)
        self.config = self.causal_lm.config.get_text_config()
        self.dtype = dtype
        self.decoder = self.causal_lm.get_decoder()
        eos = self.causal_lm.generation_config.eos_token_id
        self.chat = ChatRenderer.load(backbone, [eos] if isinstance(eos, int) else eos or [])
        self.sight = Sight(self.chat.vision, self.causal_lm) if self.chat.vision else None
        # Left in place, the checkpoint's top-k, temperature and penalties would fill in whatever a call leaves unset.
        self.causal_lm.generation_config = GenerationConfig()

        if adapter is None:
            lora = LoraConfig(
                task_type="CAUSAL_LM",
                target_modules=self._adapted_layers(),
                r=backbone.lora_rank,
                lora_alpha=backbone.lora_alpha,
                lora_dropout=backbone.lora_dropout,
            )
            self.network = get_peft_model(self.causal_lm, lora, revision=self.backbone.revision)
        else:
            with explained_loading(str(adapter)):
                self.network = PeftModel.from_pretrained(self.causal_lm, plain_adapter(adapter), is_trainable=True)
        settings = self.network.peft_config[POLICY]
        if settings.modules_to_save or settings.use_dora or settings.lora_bias or not self._only_blocks_train():
            raise UserError(f"{adapter} trains more than plain LoRA on the model's blocks, which swim cannot continue.")

        self.shares_prefixes = shares_prefixes(self.config)
        self.checkpointing = False

    def frozen(self) -> LanguageModel:
        self.network.eval().requires_grad_(False)
        return self

    def _adapted_layers(self) -> str:
        if not self.sight:
            return "all-linear"
        name = next(name for name, module in self.causal_lm.named_modules() if module is self.decoder)
        return rf"{name}\.layers\..*_proj"

    def _only_blocks_train(self) -> bool:
        inside = {id(parameter) for parameter in self.decoder.parameters()}
        head = self.causal_lm.get_output_embeddings().parameters()
        outside = (parameter for parameter in self.causal_lm.parameters() if id(parameter) not in inside)
        return not any(parameter.requires_grad for parameter in (*head, *outside))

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
            table = torch.zeros(len(texts), len(self.causal_lm.get_output_embeddings().weight))
            for row, text in zip(table.numpy(), texts, strict=True):
                if text.bias:
                    row[text.bias.tokens] = text.bias.values
            biases = table.to(self.device)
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
        with explained_loading(str(folder)):
            weights = load_file(folder / ADAPTER_WEIGHTS, device=str(self.device))
        set_peft_model_state_dict(self.network, weights, POLICY)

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
        self.network.save_pretrained(folder, selected_adapters=[self.active_adapter], save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # a model card with every field blank

    @property
    def blocks(self) -> Blocks:
        return Blocks(self.decoder, self.active_adapter, self.checkpointing, self.sight)

    def own_precision(self) -> torch.autocast:
        """The weights already have the type to compute in, so a trainer's autocast could only add casts."""
        return torch.autocast(self.device.type, enabled=False)
