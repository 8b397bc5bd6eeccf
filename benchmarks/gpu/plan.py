"""The rows, in the order in which they run. Nothing here imports torch."""

from dataclasses import dataclass
from typing import Any

Result = dict[str, Any]
"""A row's `name`, its `status`, any `reason` for that, and its figures."""

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"


@dataclass(frozen=True)
class Row:
    """`check` names a function of this package, which takes the bench and then `arguments`."""

    name: str
    check: str
    arguments: tuple[Any, ...] = ()
    needs: tuple[str, ...] = ()
    """Modules that may be missing. A recipe's are found out when it is read."""
    gpu_only: bool = False
    alone: bool = False
    """It starts an engine that lasts as long as the process, so the process is its own."""

    def result(self, status: str, reason: str = "", **figures: Any) -> Result:
        return {"name": self.name, "status": status, **({"reason": reason} if reason else {}), **figures}


RECIPES = (
    *("asap/sft", "asap/grpo", "chess/paper/pooled", "chess/paper/students", "l2/paper/pooled", "l2/paper/students"),
    *("math/paper/pooled", "math/paper/students", "chess/paper/tutor_sft", "chess/paper/tutor_grpo"),
    *("asap/sft_qwen2.5", "asap/grpo_qwen2.5"),
)
TRL = ("trl", "datasets")

ROWS = (
    Row("attention", "gradients:attention"),
    Row("gradients/float32", "gradients:against_plain_pass", ("float32",)),
    Row("gradients/bf16", "gradients:against_plain_pass", ("bfloat16",)),
    Row("gradients/nf4", "gradients:against_plain_pass", ("bfloat16", "nf4"), needs=("bitsandbytes",)),
    Row("sampler/built-in", "sampling:agreement", ("built-in",)),
    Row("resume", "resume:resume"),
    Row("time/swim", "timing:swim"),
    Row("time/trl", "timing:trl", ("generate",), needs=TRL),
    *(Row(f"memory/{recipe}", "memory:peak", (recipe,)) for recipe in RECIPES),
    Row("sampler/vllm", "sampling:agreement", ("vllm",), needs=("vllm",)),
    Row("sampler/vllm-update", "sampling:update", ("vllm",), needs=("vllm",)),
    Row("time/swim-vllm", "timing:swim_with_vllm", needs=("vllm",), gpu_only=True, alone=True),
    Row("time/trl-vllm", "timing:trl", ("vllm",), needs=(*TRL, "vllm"), gpu_only=True, alone=True),
    Row("time/trl-whole-batch", "timing:trl", ("whole batch",), needs=TRL, gpu_only=True),
    Row("time/trl-compiled", "timing:trl", ("compiled",), needs=TRL, gpu_only=True),
)
SPEED_UP = Row("time/speed-up", "")


class NotRun(Exception):
    """This machine cannot run the row, for the reason given."""


class Failed(Exception):
    """The row's figures are out of bounds."""

    def __init__(self, reason: str, figures: dict[str, Any]) -> None:
        super().__init__(reason)
        self.figures = figures


def within(figures: dict[str, Any], **bounds: tuple[float, float]) -> dict[str, Any]:
    """The figures, provided that those named lie within their bounds. NaN lies within none."""
    for name, (least, most) in bounds.items():
        if not least <= figures[name] <= most:
            raise Failed(f"{name} is {figures[name]:.3g}, and should be from {least:.3g} to {most:.3g}", figures)
    return figures
