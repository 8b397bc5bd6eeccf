"""Put a LoRA adapter on a model: a new one, or a saved one that may be someone else's."""

from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from peft import LoraConfig, PeftModel, get_peft_model
from torch import nn
from transformers import Conv1D

from swim.core.errors import UserError, name_some
from swim.core.runs import ADAPTER_WEIGHTS, read_json
from swim.lm.weights import explained_loading, import_bitsandbytes_offline

ADAPTER_CONFIG = "adapter_config.json"
LINEAR_LAYERS = ("Linear", "Linear4bit", "Linear8bitLt", "Conv1D", "FalconLinear")
"""By their exact class: a subclass may be a router that returns more than a product."""

EXPERT_LAYERS = {"gate_proj", "up_proj", "down_proj", "w1", "w2", "w3"}
"""In a mixture of experts, PEFT takes these names for the fused experts, and may not reload what it then saves."""

PLAIN_OPTIONS = {
    *("r", "lora_alpha", "lora_dropout", "use_rslora", "rank_pattern", "alpha_pattern", "fan_in_fan_out"),
    *("target_modules", "target_parameters", "exclude_modules", "layers_to_transform", "layers_pattern"),
    *("base_model_name_or_path", "revision", "peft_type", "task_type", "inference_mode"),
}
"""They say where the two matrices go and how their product is scaled."""

IDLE_OPTIONS = {"peft_version", "auto_mapping", "megatron_core", "qalora_group_size", "eva_config", "runtime_config"}
PLAIN_STARTS = (True, False, "gaussian", "orthogonal", "eva", "nora")
"""The values of `init_lora_weights` that leave the base weights alone, and both matrices free to train."""


def plain_adapter(source: str | Path) -> tuple[Path, LoraConfig]:
    """Its local folder and settings. Left to itself, PEFT would unpickle weights, and import what a config names."""
    folder = Path(source)
    with explained_loading(source):
        if not folder.is_dir():
            folder = Path(snapshot_download(str(source), allow_patterns=[ADAPTER_CONFIG, ADAPTER_WEIGHTS]))
        config = read_json(folder / ADAPTER_CONFIG)
    if config.get("peft_type") != "LORA" or config.get("task_type") not in (None, "CAUSAL_LM"):
        raise UserError(
            f"{source} is a {config.get('peft_type')} adapter for {config.get('task_type')}. "
            "swim loads only plain LoRA adapters for CAUSAL_LM."
        )
    if (start := config.pop("init_lora_weights", True)) not in PLAIN_STARTS:
        raise UserError(
            f"{source} was made with init_lora_weights={start}, which changes the base weights or how the adapter "
            "trains. Convert it to plain LoRA (PEFT's path_initial_model_for_weight_conversion), or merge it."
        )
    used = {option for option, value in config.items() if value and value != "none"}
    if extras := sorted(used - PLAIN_OPTIONS - IDLE_OPTIONS):
        raise UserError(
            f"{source} is not a plain LoRA adapter: it sets {name_some(extras)}. Merge it into its model first."
        )
    if not (folder / ADAPTER_WEIGHTS).is_file():
        raise UserError(f"{source} has no {ADAPTER_WEIGHTS}. swim does not open pickled weights.")
    return folder, LoraConfig(**{option: config[option] for option in PLAIN_OPTIONS & config.keys()})


def with_new_adapter(model: Any, revision: str | None, **lora: Any) -> Any:
    import_bitsandbytes_offline()
    layers = _adapted_layers(model)
    transposed = any(isinstance(layer, Conv1D) for layer in layers.values())
    settings = LoraConfig(task_type="CAUSAL_LM", target_modules=list(layers), fan_in_fan_out=transposed, **lora)
    return get_peft_model(model, settings, revision=revision)


def with_saved_adapter(model: Any, source: str | Path) -> Any:
    """`model` may be on the meta device, to learn without its weights whether the adapter fits."""
    import_bitsandbytes_offline()
    folder, settings = plain_adapter(source)
    options = {"is_trainable": True, "strict_adapter_check": "error", "low_cpu_mem_usage": model.device.type == "meta"}
    with explained_loading(source):
        try:
            network = PeftModel.from_pretrained(model, folder, config=settings, **options)
        except (RuntimeError, ValueError) as error:
            raise UserError(f"The adapter {source} does not fit {model.name_or_path}: {error!s:.300}") from error
    ends = (model.get_input_embeddings(), model.get_output_embeddings())
    blocks = set(model.get_decoder().parameters()).difference(*(end.parameters() for end in ends))
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    if strays := [name for name, weight in trained.items() if weight not in blocks or "lora_embedding" in name]:
        raise UserError(
            f"{source} trains more than plain LoRA on the language model's blocks: {name_some(strays, 2)}. "
            "Merge it into its model first."
        )
    return network


def _adapted_layers(model: Any) -> dict[str, nn.Module]:
    """The linear layers of the language model: not its output layer, nor those of a vision tower."""
    decoder, passed_over = model.get_decoder(), set()
    names = [name for name, _ in decoder.named_parameters()]
    if any(".experts." in name for name in names):
        passed_over |= EXPERT_LAYERS
    if any(name.endswith(".A_log") for name in names):
        passed_over |= {"out_proj", "dt_proj"}  # a state-space kernel reads their weights, and so misses an adapter
    inside = set(decoder.modules()) - {model.get_output_embeddings()}
    return {
        name: layer
        for name, layer in model.named_modules()
        if layer in inside and type(layer).__name__ in LINEAR_LAYERS and name.rpartition(".")[2] not in passed_over
    }
