"""This process's place among those that a launcher started, known before any Trainer exists."""

import os

RANKS = ("RANK", "LOCAL_RANK", "NODE_RANK", "GROUP_RANK", "SLURM_PROCID")
LAUNCH_PREFIXES = ("SLURM_", "TORCHELASTIC_", "MASTER_", "ROLE_")
SIZES = ("WORLD_SIZE", "LOCAL_WORLD_SIZE", "GROUP_WORLD_SIZE")


def is_first_process() -> bool:
    """The one that trains the stages and writes the run. Lightning takes each node's first for it until they meet."""
    return all(os.environ.get(name, "0") == "0" for name in RANKS)


def say(*parts: object, **options: object) -> None:
    if is_first_process():
        print(*parts, **options, flush=True)  # type: ignore[call-overload]


def without_launcher() -> dict[str, str]:
    """The environment for a process that is to start its own, on this machine alone."""
    return {k: v for k, v in os.environ.items() if k not in RANKS + SIZES and not k.startswith(LAUNCH_PREFIXES)}
