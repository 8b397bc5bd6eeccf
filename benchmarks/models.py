"""The weights that both sides load."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedTokenizerFast,
    Qwen2VLImageProcessorPil,
)

from swim.lm.backbone import Backbone


@dataclass(frozen=True)
class Shape:
    architecture: str
    text: dict[str, Any]
    tower: dict[str, Any] | None = None

    def config(self, **text: Any) -> Any:
        if self.tower:
            parts = {"text_config": self.text | text, "vision_config": self.tower}
            return AutoConfig.for_model(self.architecture, **parts, image_token_id=SPECIALS.index("<|image_pad|>"))
        return AutoConfig.for_model(self.architecture, **self.text | text)


def _text(*sizes: int, **others: Any) -> dict[str, Any]:
    names = "vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"
    return dict(zip((*names, "num_key_value_heads"), sizes, strict=True), head_dim=128, **others)


QWEN3_4B = Shape("qwen3", _text(151936, 2560, 9728, 36, 32, 8, tie_word_embeddings=True))
SHAPES = {
    "Qwen/Qwen3-4B": QWEN3_4B,
    "Qwen/Qwen2.5-7B-Instruct": Shape("qwen2", _text(152064, 3584, 18944, 28, 28, 4)),
    "Qwen/Qwen3-VL-8B-Instruct": Shape("qwen3_vl", _text(151936, 4096, 12288, 36, 32, 8), {"out_hidden_size": 4096}),
}
SHAPES["Qwen/Qwen3-4B-Instruct-2507"] = QWEN3_4B
SPECIALS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|image_pad|>"]
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_random_model(folder: Path, texts: Iterable[str], shape: Shape, device: str) -> None:
    """Needs no download: the weights are random, and the tokenizer is trained on the essays."""
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, shape.text["vocab_size"], special_tokens=SPECIALS, show_progress=False)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, eos_token="<|im_end|>", pad_token=SPECIALS[0], chat_template=CHAT_TEMPLATE
    )
    tokenizer.save_pretrained(folder)
    if shape.tower:
        Qwen2VLImageProcessorPil(patch_size=16).save_pretrained(folder)
    loader = AutoModelForImageTextToText if shape.tower else AutoModelForCausalLM
    torch.manual_seed(0)
    with torch.device(device):
        model = loader.from_config(shape.config(eos_token_id=tokenizer.eos_token_id), dtype=torch.bfloat16)
    model.save_pretrained(folder)
    del model
    torch.cuda.empty_cache()


def write_adapter(folder: Path, model: str) -> None:
    """swim's default LoRA, slightly off zero so that both sides treat it as a trained one."""
    lora = LoraConfig(
        task_type="CAUSAL_LM", target_modules="all-linear", r=Backbone.lora_rank, lora_alpha=Backbone.lora_alpha
    )
    network = get_peft_model(AutoModelForCausalLM.from_pretrained(model), lora)
    for name, parameter in network.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=1e-3)
    network.save_pretrained(folder)
