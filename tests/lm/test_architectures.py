"""Every kind of model gives stock transformers' numbers, or is refused before its weights are read."""

from random import Random

import pytest
import torch
from peft import PeftModel
from torch.testing import assert_close
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from swim.core.errors import UserError
from swim.core.runs import read_json, write_json
from swim.lm.backbone import Backbone
from swim.lm.logprobs import backpropagate, token_logprobs
from swim.lm.samplers.builtin import BuiltinSampler
from swim.lm.sequences import Request, TokenSequence
from tests.lm.oracle import adapted, plain_logprobs
from tests.tiny_models import write_chat_model, write_model_with_tower

CONTEXT, SWITCH = 48, 24
TOKENS = tuple(Random(0).sample(range(3, 700), CONTEXT))
SEQUENCES = [TokenSequence(TOKENS[:start], TOKENS[-length:]) for start, length in ((5, 4), (30, 6), (30, 9))]
# Before the switch, across it, beyond it, and up to the end of the context while other rows go on.
REQUESTS = [Request(TOKENS[:n], n, min(6, CONTEXT - n), 6) for n in (3, 11, SWITCH - 2, SWITCH + 5, CONTEXT - 2)]


def rope(kind, **options):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 100.0, **options}}


ORIGINAL = {"original_max_position_embeddings": SWITCH}
NARROW = {"head_dim": 16}
LONGROPE = NARROW | rope("longrope", factor=2.0, short_factor=[1.0] * 8, long_factor=[8.0] * 8, **ORIGINAL)
WINDOWS = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_local_experts": 4, "num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
MAMBA = {"mamba_n_heads": 4, "mamba_d_head": 32, "mamba_d_state": 4, "mamba_chunk_size": 8}
LINEAR = {f"linear_{name}": 2 for name in ("num_key_heads", "num_value_heads")}
LINEAR |= {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "layer_types": ["linear_attention", "full_attention"]}

FAST = {
    "biases": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "tied head, GELU": ("llama", {"tie_word_embeddings": True, "hidden_act": "gelu"}),
    "attention dropout": ("qwen3", {"attention_dropout": 0.5, "attention_bias": True}),
    "linear rotary": ("llama", rope("linear", factor=2.0)),
    "llama3 rotary": ("llama", rope("llama3", factor=2.0, low_freq_factor=1.0, high_freq_factor=4.0, **ORIGINAL)),
    "yarn": ("qwen2", rope("yarn", factor=2.0, **ORIGINAL)),
}
PLAIN = {
    "dynamic rotary": ("llama", rope("dynamic", factor=8.0)),
    "longrope": ("llama", LONGROPE),
    "phi3 longrope": ("phi3", LONGROPE | ORIGINAL),
    "mistral window": ("mistral", {"sliding_window": 8}),
    "qwen2 window": ("qwen2", WINDOWS | {"use_sliding_window": True}),
    "gemma": ("gemma", {}),
    "gemma2 caps": ("gemma2", WINDOWS | {"attn_logit_softcapping": 0.3, "final_logit_softcapping": 2.0}),
    "gemma3": ("gemma3_text", WINDOWS),
    "phi partial rotary": ("phi", {"partial_rotary_factor": 0.5}),
    "granite scaling": ("granite", {"logits_scaling": 4.0, "residual_multiplier": 0.5, "embedding_multiplier": 3.0}),
    "olmo2": ("olmo2", {}),
    "cohere": ("cohere", {"logit_scale": 0.5}),
    "smollm3": ("smollm3", {"no_rope_layers": [1, 0]}),
    "gpt2": ("gpt2", NARROW),
    "gpt_neox": ("gpt_neox", NARROW),
    "opt": ("opt", {"ffn_dim": 32, "word_embed_proj_dim": 64}),
    "bloom": ("bloom", {}),
    "mixtral": ("mixtral", EXPERTS | {"router_jitter_noise": 0.5}),
    "qwen3_moe": ("qwen3_moe", EXPERTS),
    "qwen2_moe": ("qwen2_moe", EXPERTS | {"shared_expert_intermediate_size": 16}),
    "gpt_oss": ("gpt_oss", EXPERTS | WINDOWS | rope("default")),
    "llama4": ("llama4_text", EXPERTS | {"intermediate_size_mlp": 32, "attention_chunk_size": 8}),
    "mamba": ("mamba", {"state_size": 4}),
    "bamba": ("bamba", MAMBA | {"attn_layer_indices": [1]}),
    "falcon_h1": ("falcon_h1", MAMBA | {"mamba_d_ssm": 128}),
    "lfm2": ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    "qwen3_5": ("qwen3_5_text", LINEAR),
}
PICTURE = {"image_size": 32, "patch_size": 8}
TOWERS = {
    "gemma3": (WINDOWS, PICTURE),
    "mistral3": ({"model_type": "mistral", "sliding_window": None}, PICTURE | {"model_type": "pixtral"}),
    "llava": ({"model_type": "llama"}, PICTURE | {"model_type": "clip_vision_model"}),
    "qwen2_5_vl": (
        NARROW | rope("default", mrope_section=[2, 3, 3]),
        {"depth": 1, "num_heads": 2, "out_hidden_size": 64},
    ),
}


def assert_follows(lm, stock):
    """In log-probabilities and gradients, and in each token that a batch draws."""
    expected = plain_logprobs(stock.eval(), SEQUENCES)
    expected.sum().backward()
    lm.network.train()
    lm.checkpoint_activations()
    assert_close(backpropagate(lm, SEQUENCES, lambda some, _: some.sum(), 20), expected, atol=1e-4, rtol=0)
    trained = {name: weight for name, weight in stock.named_parameters() if weight.requires_grad}
    assert lm.adapter_parameters().keys() == trained.keys()
    for name, weight in lm.adapter_parameters().items():
        assert (weight.grad - trained[name].grad).norm() <= 1e-3 * trained[name].grad.norm() + 1e-6, name

    lm.copy_adapter("reference")
    with lm.using("reference"):
        assert_close(token_logprobs(lm, SEQUENCES, 20), expected, atol=1e-4, rtol=0)
    assert_close(token_logprobs(lm, SEQUENCES, 20), expected, atol=1e-4, rtol=0)

    for request, drawn in zip(REQUESTS, BuiltinSampler().sample(lm, REQUESTS, 1.0), strict=True):
        assert len(drawn.tokens) == request.max_tokens
        for step in (0, len(drawn.tokens) - 1):
            with torch.no_grad():
                logits = stock(torch.tensor([request.prompt + drawn.tokens[:step]])).logits[0, -1]
            logits[lm.chat.stop_ids] = -torch.inf
            assert drawn.logprobs[step] == pytest.approx(float(logits.log_softmax(0)[drawn.tokens[step]]), abs=2e-4)


def reloaded(lm, folder, loader=AutoModelForCausalLM):
    lm.save_adapter(folder)
    base = loader.from_pretrained(lm.backbone.name, attn_implementation="eager")
    return PeftModel.from_pretrained(base, folder, is_trainable=True)


@pytest.mark.parametrize("name", FAST | PLAIN)
def test_a_model_gives_stock_numbers(tmp_path, name):
    architecture, options = (FAST | PLAIN)[name]
    lm = adapted(write_chat_model(tmp_path / "base", architecture, max_position_embeddings=CONTEXT, **options))
    assert lm.shares_prefixes == (name in FAST)
    assert_follows(lm, reloaded(lm, tmp_path / "adapter"))
    assert Backbone.under_adapter(str(tmp_path / "adapter")).name == lm.backbone.name


@pytest.mark.parametrize("architecture", TOWERS)
def test_a_vision_tower_is_left_alone(tmp_path, architecture):
    lm = adapted(write_model_with_tower(tmp_path / "base", architecture, *TOWERS[architecture]))
    assert all("language_model" in name for name in lm.adapter_parameters())
    assert_follows(lm, reloaded(lm, tmp_path / "adapter", AutoModelForImageTextToText))
    assert Backbone.under_adapter(str(tmp_path / "adapter")).name == lm.backbone.name


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"model_type": "t5"}, "not a causal language model"),
        ({"model_type": "bart"}, "not a causal language model"),
        ({"model_type": "deberta-v2"}, "not a causal language model"),
        ({"model_type": "gemma3_text", "use_bidirectional_attention": True}, "not a causal language model"),
        ({"model_type": "llama", "is_causal": False}, "not a causal language model"),
        ({"model_type": "llama", "quantization_config": {"quant_method": "fp8"}}, "quantised with fp8"),
        ({"model_type": "homemade", "auto_map": {"AutoConfig": "own.Config"}}, "custom code"),
    ],
)
def test_what_cannot_be_trained_is_refused_without_weights(tmp_path, config, reason):
    write_json(tmp_path / "config.json", config)
    with pytest.raises(UserError, match=reason):
        Backbone(str(tmp_path)).pinned()


def test_missing_weights_are_not_made_up(tmp_path):
    config = write_chat_model(tmp_path) / "config.json"
    write_json(config, read_json(config) | {"num_hidden_layers": 3})
    with pytest.raises(UserError, match=r"lacks the weights model\.layers\.2"):
        adapted(tmp_path)
