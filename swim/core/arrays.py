"""A run's NumPy arrays, as safetensors."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from swim.core.runs import drafted, reading


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with drafted(path) as draft:
        save_file(arrays, draft)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading(path):
        return load_file(path)
