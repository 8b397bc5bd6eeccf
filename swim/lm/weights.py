"""Reading and writing pretrained weights through libraries that would be noisy, careless or obscure about it."""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor
from transformers.utils import find_adapter_config_file
from transformers.utils.logging import set_tqdm_hook

from swim.core.errors import UserError


@contextmanager
def no_progress_bars() -> Iterator[None]:
    """Those of transformers, that is. A download keeps its own."""
    previous = set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)


@contextmanager
def explained_loading(name: str | Path) -> Iterator[None]:
    try:
        with no_progress_bars():
            yield
    except SafetensorError as error:
        raise UserError(
            f"The weights in {name} are damaged or cut short ({error}). Copy, download or train them again."
        ) from error
    except (OSError, ValueError, ImportError, StrictDataclassError) as error:
        cause = str(error).strip().partition("\n")[0]
        remedy = "Check that its files are whole." if Path(name).exists() else "Check the name and your connection."
        raise UserError(f"Cannot load the model {name}: {cause}\n{remedy}") from error


def require_whole(name: str, revision: str | None) -> None:
    """transformers would also load, unchecked, any adapter that lies beside the weights."""
    if find_adapter_config_file(name, revision=revision):
        raise UserError(f"{name} holds an adapter. Name a whole model here.")


def load_whole(loader: Any, name: str, **options: Any) -> Any:
    require_whole(name, options.get("revision"))
    return loader.from_pretrained(name, trust_remote_code=False, **options)


def save_pretrained(model: Any, folder: Path, **options: Any) -> None:
    """safetensors lets only its owner read a file. These get the mode that the umask gave their configuration."""
    with no_progress_bars():
        model.save_pretrained(folder, **options)
    for config, pattern in (("config.json", "model*.safetensors"), ("adapter_config.json", "adapter*.safetensors")):
        for weights in folder.rglob(pattern):
            shutil.copymode(weights.with_name(config), weights)


def read_tensors(file: Path, device: str = "cpu") -> dict[str, Tensor]:
    with explained_loading(file):
        return load_file(file, device)


def write_tensors(file: Path, tensors: dict[str, Tensor]) -> None:
    file.write_bytes(save(tensors))


def import_bitsandbytes_offline() -> None:
    """PEFT imports it for any adapter. It would then fetch and run a CPU kernel from the Hub, which swim never uses."""
    if "bitsandbytes" in sys.modules or not find_spec("bitsandbytes"):
        return
    logger, kernels = logging.getLogger("bitsandbytes"), sys.modules.get("kernels")
    level = logger.level
    logger.setLevel(logging.ERROR)
    sys.modules["kernels"] = None  # type: ignore[assignment]  # Python's way to make an import fail
    try:
        import_module("bitsandbytes")
    finally:
        logger.setLevel(level)
        del sys.modules["kernels"]
        if kernels:
            sys.modules["kernels"] = kernels
