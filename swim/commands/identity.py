"""What makes two configurations the same run."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Any

from swim.core.hashing import digest

INCIDENTAL = (
    "run_dir",
    "stage_args*",
    "ckpt_path",
    "checkpoint_*",
    "wandb.*",
    "trainer.accelerator*",
    "trainer.devices*",
    "trainer.num_nodes",
    "trainer.strategy*",
    "trainer.logger*",
    "trainer.log_every_n_steps",
    "trainer.enable_*",
    "trainer.default_root_dir",
    "trainer.profiler*",
    "model.token_budget",
    "model.activation_checkpointing",
    "model.sampler*",
    *(f"*.api.{option}" for option in ("concurrency", "retries", "timeout", "cache")),
    *(f"data.engine.{option}" for option in ("path", "workers", "cache")),
    "data.students",
)
"""How and where a run is carried out. Change these and it still resumes.

The roster shows in the data's fingerprint. Left out here, its names do not reach a logger.
"""

EVALUATION = (
    "data.max_eval",
    "data.prompt.plan_length",
    "data.prompt.length_spread",
    "data.prompt.level_guidance",
    "data.prompt.topic_guidance",
    "model.controls",
    "model.eval_*",
    "model.evaluator*",
    "trainer.limit_test_*",
)
"""These change a run's results, but `validate`, `test` and `predict` may set them anew for the same weights."""

GENERATION = ("data.prompt*", "data.tutor_prompt*", "data.max_eval")
"""A verifier inherits these, but makes no use of them."""


def flatten(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Nested settings under their names on the command line. Those left unset are omitted."""
    if isinstance(settings, list) and any(isinstance(item, dict) for item in settings):
        settings = dict(enumerate(settings))
    if not isinstance(settings, dict):
        return {} if settings is None else {prefix.removesuffix("."): settings}
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flatten(value, prefix if key == "init_args" else f"{prefix}{key}.")
    return flat


@dataclass(frozen=True)
class Identity:
    settings: dict[str, Any]

    def without(self, patterns: tuple[str, ...]) -> Identity:
        return Identity({k: v for k, v in self.settings.items() if not any(fnmatch(k, p) for p in patterns)})

    def only(self, patterns: tuple[str, ...]) -> Identity:
        return Identity({k: v for k, v in self.settings.items() if any(fnmatch(k, p) for p in patterns)})

    @property
    def weights(self) -> Identity:
        """What decides the trained weights, however they are evaluated."""
        return self.without(EVALUATION)

    @property
    def hash(self) -> str:
        return digest(self.settings)[:8]

    def differences(self, other: Identity) -> list[str]:
        return sorted(k for k in self.settings | other.settings if self.settings.get(k) != other.settings.get(k))
