"""What a model's configuration tells of how it can be computed exactly."""

import re
from typing import Any

from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
)

from swim.core.errors import UserError
from swim.lm.vision import FAMILIES

TREE_ARCHITECTURES = {"llama", "mistral", "qwen2", "qwen3", "qwen3_vl_text"}
PADDED_ARCHITECTURES = TREE_ARCHITECTURES | {
    *("cohere", "gemma", "gemma2", "gemma3_text", "gpt2", "gpt_neox", "granite"),
    *("mixtral", "olmo2", "phi", "phi3", "qwen3_moe", "smollm3"),
}
"""Those known to ignore padding. It can reach a recurrent layer's state, or shift positions."""

NOISE = re.compile("dropout|pdrop|layerdrop|jitter_noise")


def loader(config: Any) -> Any:
    """The class that loads this model. One that cannot be trained to write from left to right is refused."""
    name, text = config.name_or_path, config.get_text_config()
    reads_ahead = getattr(text, "use_bidirectional_attention", None) in (True, "all")
    if not (config.is_encoder_decoder or reads_ahead) and getattr(text, "is_causal", True):
        if type(config) in MODEL_FOR_CAUSAL_LM_MAPPING and config.model_type not in FAMILIES:
            return AutoModelForCausalLM
        if type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            return AutoModelForImageTextToText
    raise UserError(f"{name} ({config.model_type}) is not a causal language model. Name a decoder-only chat model.")


def without_noise(config: Any) -> Any:
    """The frozen model's own dropout would make training score another distribution than the one sampled."""
    text = config.get_text_config()
    for option, value in text.to_dict().items():
        if NOISE.search(option) and isinstance(value, float):
            setattr(text, option, 0.0)
    return config


def attention_kernel(config: Any) -> str | None:
    """PyTorch's fused attention cannot cap its scores, and transformers then leaves the cap out."""
    return "eager" if getattr(config.get_text_config(), "attn_logit_softcapping", None) else None


def shares_prefixes(config: Any) -> bool:
    """Whether a prefix tree gives this model's exact outputs: full attention, and rotations fixed by position."""
    text = config.get_text_config()
    return (
        text.model_type in TREE_ARCHITECTURES
        and (text is config or config.model_type in FAMILIES)
        and not getattr(text, "sliding_window", None)
        and text.rope_parameters["rope_type"] in ("default", "linear", "llama3", "yarn")
        and text.rope_parameters.get("partial_rotary_factor", 1) == 1
    )


def rotary_switch(text_config: Any) -> int | None:
    """The length beyond which LongRoPE rotates a whole batch differently, its earlier tokens included."""
    rope = getattr(text_config, "rope_parameters", None) or {}
    kinds = [kind for kind in (rope, *rope.values()) if isinstance(kind, dict)]  # one, or one for each type of layer
    return next((k["original_max_position_embeddings"] for k in kinds if k.get("rope_type") == "longrope"), None)
