"""Which pretrained model to adapt, and how it is loaded."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoConfig, BitsAndBytesConfig, GenerationConfig

from swim.core.errors import UserError, name_some
from swim.core.paths import Source
from swim.lm.adapters import plain_adapter, with_saved_adapter
from swim.lm.architectures import attention_kernel, loader, without_noise
from swim.lm.weights import explained_loading, import_bitsandbytes_offline, load_whole, require_whole


@dataclass
class Backbone:
    """A chat model and the LoRA adapter to put on all of its linear layers. A vision tower stays frozen.

    Args:
        name: A Hub name or a local folder.
        revision: A Hub commit, tag or branch.
        quantization: `nf4` holds the frozen weights in 4 bits (QLoRA); it needs the `nf4` extra.
        lora_rank: The adapter's rank.
        lora_alpha: The adapter's output is multiplied by this over the rank.
        lora_dropout: Dropout on the adapter's input. GRPO uses none.
    """

    name: Source = Source("HuggingFaceTB/SmolLM2-135M-Instruct")  # noqa: RUF009
    revision: str | None = None
    quantization: Literal["nf4"] | None = None
    lora_rank: int = 16
    lora_alpha: int = 32
    lora_dropout: float = 0.0

    @classmethod
    def under_adapter(cls, adapter: str) -> "Backbone":
        """The backbone that a plain PEFT adapter names, once it is known to fit. It loads no base weights."""
        _, lora = plain_adapter(adapter)
        if not (name := lora.base_model_name_or_path):
            raise UserError(f"{adapter} names no model. Set base_model_name_or_path in its adapter_config.json.")
        backbone = cls(Source(name), lora.revision, None, lora.r, lora.lora_alpha, lora.lora_dropout)
        config = backbone.pinned().config()
        with torch.device("meta"):
            skeleton = loader(config).from_config(config)
        with_saved_adapter(skeleton, adapter)
        return backbone

    def pinned(self) -> "Backbone":
        """This backbone at the Hub commit that it stands for today, once it is known that it can be loaded."""
        if self.lora_rank < 1 or not 0 <= self.lora_dropout < 1:
            raise UserError("--model.backbone needs a lora_rank of at least 1, and a lora_dropout from 0 to below 1.")
        if self.quantization and not find_spec("bitsandbytes"):
            raise UserError("NF4 needs bitsandbytes. In swim's folder, run: pip install '.[nf4]'")
        pinned = self
        with explained_loading(self.name):
            if not Path(self.name).is_dir():
                snapshot = Path(hf_hub_download(self.name, "config.json", revision=self.revision)).parent
                pinned = replace(self, revision=snapshot.name)
            require_whole(self.name, pinned.revision)
        loader(config := pinned.config())
        method = (getattr(config, "quantization_config", None) or {}).get("quant_method", "bitsandbytes")
        if method != "bitsandbytes":
            raise UserError(
                f"{self.name} is quantised with {method}, which swim cannot train through. Name the original model, "
                "and set --model.backbone.quantization nf4 to save memory."
            )
        return pinned

    def config(self) -> Any:
        with explained_loading(self.name):
            return AutoConfig.from_pretrained(self.name, revision=self.revision, trust_remote_code=False)

    def eos_ids(self) -> list[int]:
        """The tokens at which the checkpoint says to stop."""
        try:
            eos = GenerationConfig.from_pretrained(self.name, revision=self.revision).eos_token_id
        except OSError:  # the file is optional
            eos = GenerationConfig.from_model_config(self.config()).eos_token_id
        return [eos] if isinstance(eos, int) else eos or []

    def load(self, device: torch.device, dtype: torch.dtype) -> Any:
        import_bitsandbytes_offline()
        config = without_noise(self.config())
        options = {"revision": self.revision, "config": config, "attn_implementation": attention_kernel(config)}
        options |= {"dtype": dtype, "device_map": device, "use_safetensors": True, "output_loading_info": True}
        if self.quantization:
            options["quantization_config"] = BitsAndBytesConfig(
                load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
            )
        with explained_loading(self.name):
            model, report = load_whole(loader(config), self.name, **options)
        if missing := sorted(report["missing_keys"]):  # transformers would fill them at random
            raise UserError(f"{self.name} lacks the weights {name_some(missing, 3)}. Name a whole chat model.")
        for module in model.modules():
            # One forward pass in eval mode would repack the layer for a CPU kernel that has no gradient.
            if hasattr(module, "support_avx512bf16_for_cpu"):
                module.support_avx512bf16_for_cpu = False
        return model
