"""Someone else's adapter gives PEFT's numbers, or is refused before its model's weights are read."""

import shutil

import pytest
import torch
from peft import IA3Config, LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM

from swim.core.errors import UserError
from swim.core.runs import read_json, write_json
from swim.lm.backbone import Backbone
from swim.lm.model import LanguageModel
from tests.lm.test_architectures import EXPERTS, assert_follows, reloaded
from tests.tiny_models import write_chat_model

ACCEPTED = {
    "rslora": {"use_rslora": True},
    "patterns": {"rank_pattern": {"k_proj": 2}, "alpha_pattern": {"up_proj": 40}},
    "first layer": {"target_modules": ["q_proj", "v_proj", "up_proj"], "layers_to_transform": [0]},
    "last queries": {"target_modules": ["q_proj"], "layers_to_transform": [1]},
    "one of a pair": {"target_modules": ["gate_proj", "k_proj"]},
    "exclusions": {"exclude_modules": ["o_proj"]},
    "no task": {"task_type": None},
    "parameters": {"target_modules": [], "target_parameters": ["q_proj.weight", "down_proj.weight"]},
    **{str(start): {"init_lora_weights": start} for start in (False, "gaussian", "orthogonal", "nora", "eva")},
}


def write_adapter(base, folder, config=None, **options):
    torch.manual_seed(0)
    config = config or LoraConfig(**{"task_type": "CAUSAL_LM", "target_modules": "all-linear", "r": 4} | options)
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(str(base)), config)
    for weight in model.parameters():
        weight.data += 0.05 * torch.randn_like(weight) * weight.requires_grad
    model.save_pretrained(folder, save_embedding_layers=False)
    return str(folder)


def assert_continues(base, adapter, folder):
    lm = LanguageModel(Backbone.under_adapter(adapter), torch.device("cpu"), torch.float32, adapter)
    stock = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base), adapter, is_trainable=True)
    assert_follows(lm, stock)
    tokens = torch.arange(3, 20)[None]
    assert torch.allclose(reloaded(lm, folder)(tokens).logits, stock(tokens).logits, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*eva")
@pytest.mark.parametrize("name", ACCEPTED)
def test_plain_lora_gives_pefts_numbers(tiny_llama, tmp_path, name):
    assert_continues(tiny_llama, write_adapter(tiny_llama, tmp_path / "theirs", **ACCEPTED[name]), tmp_path / "ours")


@pytest.mark.parametrize("architecture", ["mixtral", "qwen3_moe"])
def test_lora_on_experts_gives_pefts_numbers(tmp_path, architecture):
    base = write_chat_model(tmp_path / "base", architecture, **EXPERTS)
    assert_continues(base, write_adapter(base, tmp_path / "theirs"), tmp_path / "ours")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"init_lora_weights": "pissa"}, "init_lora_weights=pissa"),
        ({"init_lora_weights": "olora"}, "init_lora_weights=olora"),
        ({"use_dora": True}, "sets use_dora"),
        ({"bias": "all"}, "sets bias"),
        ({"lora_bias": True}, "sets lora_bias"),
        ({"modules_to_save": ["norm"]}, "sets modules_to_save"),
        ({"trainable_token_indices": [5]}, "sets trainable_token_indices"),
        ({"alora_invocation_tokens": [1]}, "sets alora_invocation_tokens"),
        ({"layer_replication": [(0, 2), (1, 2)]}, "sets layer_replication"),
        ({"target_modules": ["q_proj", "lm_head"]}, "more than plain LoRA.*lm_head"),
        ({"target_modules": ["q_proj", "embed_tokens"]}, "more than plain LoRA.*embed_tokens"),
        ({"config": IA3Config(task_type="CAUSAL_LM")}, "IA3 adapter"),
    ],
)
def test_more_than_plain_lora_is_refused(tiny_llama, tmp_path, options, reason):
    with pytest.raises(UserError, match=reason):
        Backbone.under_adapter(write_adapter(tiny_llama, tmp_path, **options))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        *(
            ({"init_lora_weights": start}, f"init_lora_weights={start}")
            for start in ("pissa_niter_4", "loftq", "corda", "astra", "lora_ga", "mica")
        ),
        ({"a_later_variant": {"size": 2}}, "sets a_later_variant"),
        ({"task_type": "SEQ_CLS"}, "adapter for SEQ_CLS"),
        ({"base_model_name_or_path": None}, "names no model"),
        ({"r": 6}, "(?s)does not fit.*size mismatch"),
        ({"target_modules": ["q_proj"]}, "does not fit.*unexpected adapter keys"),
        ({"target_modules": ["query"]}, "does not fit.*not found"),
    ],
)
def test_settings_that_swim_cannot_follow_are_refused(tiny_llama, tmp_path, changes, reason):
    write_adapter(tiny_llama, tmp_path)
    write_json(file := tmp_path / "adapter_config.json", read_json(file) | changes)
    with pytest.raises(UserError, match=reason):
        Backbone.under_adapter(str(tmp_path))


def test_an_adapter_is_checked_without_its_models_weights(tiny_llama, tmp_path):
    base = shutil.copytree(tiny_llama, tmp_path / "base")
    adapter = write_adapter(base, tmp_path / "adapter")
    (base / "model.safetensors").unlink()
    assert Backbone.under_adapter(adapter).lora_rank == 4
