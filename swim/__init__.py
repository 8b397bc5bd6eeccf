"""Train language models to behave like real students."""

import os

import lazy_loader

__version__ = "0.2.0"

# Read once, as PyTorch and NumPy load. By default an idle thread spins for milliseconds, and beside other work that
# keeps the thread that it waits for off the core.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    os.environ.setdefault("KMP_BLOCKTIME", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")

# The names are in __init__.pyi. Each is imported on first use, so that `swim --help` does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
