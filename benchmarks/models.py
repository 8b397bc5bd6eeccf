"""The weights that both sides load."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast, Qwen3Config

from swim.lm.backbone import Backbone

QWEN3_4B = {
    "vocab_size": 151936,
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "tie_word_embeddings": True,
}
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_random_qwen3(folder: Path, texts: Iterable[str], shape: dict[str, Any], device: str) -> None:
    """Needs no download: the weights are random, and the tokenizer is trained on the essays."""
    pieces = ByteLevelBPETokenizer()
    specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    pieces.train_from_iterator(texts, shape["vocab_size"], special_tokens=specials, show_progress=False)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, eos_token="<|im_end|>", pad_token=specials[0], chat_template=CHAT_TEMPLATE
    )
    tokenizer.save_pretrained(folder)
    with torch.device(device):
        config = Qwen3Config(**shape, eos_token_id=tokenizer.eos_token_id)
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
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
