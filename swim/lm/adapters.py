"""Open an adapter that may be someone else's."""

from pathlib import Path

from huggingface_hub import snapshot_download

from swim.core.errors import UserError
from swim.core.runs import ADAPTER_WEIGHTS, read_json

ADAPTER_CONFIG = "adapter_config.json"


def plain_adapter(source: str | Path) -> str:
    """Its local folder. Left to itself, PEFT would unpickle older weights, and import a module that a config names."""
    folder = Path(source)
    if not folder.is_dir():
        folder = Path(snapshot_download(str(source), allow_patterns=[ADAPTER_CONFIG, ADAPTER_WEIGHTS]))
    config = read_json(folder / ADAPTER_CONFIG)
    if config.get("peft_type") != "LORA" or config.get("megatron_config"):
        raise UserError(f"{source} is not a plain LoRA adapter, which is all that swim loads.")
    if not (folder / ADAPTER_WEIGHTS).is_file():
        raise UserError(f"{source} has no {ADAPTER_WEIGHTS}. swim does not open pickled weights.")
    return str(folder)
