"""A run's NumPy arrays, as safetensors."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from swim.core.runs import drafted, reading


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """The library's own writer would let only the owner read the file, whatever the umask."""
    with drafted(path) as draft:
        draft.write_bytes(save(arrays))


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading(path):
        return load_file(path)
