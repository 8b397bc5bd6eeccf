"""Which pretrained model to adapt, and how it is loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import torch
from huggingface_hub import hf_hub_download
from peft import LoraConfig
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, BitsAndBytesConfig
from transformers.utils import find_adapter_config_file

from swim.core.errors import UserError
from swim.core.paths import Source
from swim.lm.adapters import plain_adapter
from swim.lm.vision import FAMILIES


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
        """The backbone that a plain PEFT adapter names."""
        with explained_loading(adapter):
            lora = LoraConfig.from_pretrained(plain_adapter(adapter))
        return cls(
            Source(lora.base_model_name_or_path), lora.revision, None, lora.r, lora.lora_alpha, lora.lora_dropout
        )

    def pinned(self) -> "Backbone":
        """This backbone at the Hub commit that it stands for today, once it is known that it can be loaded."""
        if self.lora_rank < 1 or not 0 <= self.lora_dropout < 1:
            raise UserError("--model.backbone needs a lora_rank of at least 1, and a lora_dropout from 0 to below 1.")
        if self.quantization and not find_spec("bitsandbytes"):
            raise UserError("NF4 needs bitsandbytes. In swim's folder, run: pip install '.[nf4]'")
        if Path(self.name).is_dir():
            return self
        with explained_loading(self.name):
            snapshot = Path(hf_hub_download(self.name, "config.json", revision=self.revision)).parent
        return replace(self, revision=snapshot.name)

    def config(self) -> Any:
        with explained_loading(self.name):
            return AutoConfig.from_pretrained(self.name, revision=self.revision, trust_remote_code=False)

    def load(self, device: torch.device, dtype: torch.dtype) -> Any:
        options: dict[str, Any] = {"use_safetensors": True}
        if self.quantization:
            options["quantization_config"] = BitsAndBytesConfig(
                load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
            )
        loader = AutoModelForImageTextToText if self.config().model_type in FAMILIES else AutoModelForCausalLM
        with explained_loading(self.name):
            model = load_whole(loader, self.name, revision=self.revision, dtype=dtype, device_map=device, **options)
        for module in model.modules():
            # One forward pass in eval mode would repack the layer for a CPU kernel that has no gradient.
            if hasattr(module, "support_avx512bf16_for_cpu"):
                module.support_avx512bf16_for_cpu = False
        return model


def load_whole(loader: Any, name: str, **options: Any) -> Any:
    """transformers would also load, unchecked, any adapter that lies beside the weights."""
    if find_adapter_config_file(name, revision=options.get("revision")):
        raise UserError(f"{name} holds an adapter. Name a whole model here.")
    return loader.from_pretrained(name, trust_remote_code=False, **options)


@contextmanager
def explained_loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"Cannot load the model {name}: {cause}\nCheck the name and your connection.") from error
