"""What makes two configurations the same run."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import Any

from swim.core.hashing import digest

FINGERPRINT = "data"
"""The digest of the data. The data's options are not parts of it."""
ROLLOUTS = "rollouts"
"""Under this name, the options that GRPO's rollouts were drawn with."""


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


def under(key: str, *options: str) -> bool:
    """Whether the key is one of the options, or a part of one. They may have wildcards."""
    return any(fnmatch(key, option) or (option != FINGERPRINT and fnmatch(key, f"{option}.*")) for option in options)


@dataclass(frozen=True)
class Identity:
    """Flat settings, in which the data and earlier runs are named by what they hold.

    Attributes:
        evaluation_only: Those of the settings that training does not read.
        former_name: What later runs called this one, if that was before today's format.
    """

    settings: dict[str, Any]
    evaluation_only: frozenset[str] = field(default=frozenset(), compare=False)
    former_name: str | None = field(default=None, compare=False)

    def without(self, *options: str) -> Identity:
        kept = {key: value for key, value in self.settings.items() if not under(key, *options)}
        return Identity(kept, self.evaluation_only & kept.keys())

    @property
    def weights(self) -> Identity:
        """What decides the trained weights, however they are evaluated."""
        return Identity({key: value for key, value in self.settings.items() if key not in self.evaluation_only})

    @property
    def hash(self) -> str:
        return digest(self.settings)[:8]

    @property
    def name(self) -> str:
        """What stands for this run in the identity of a later one."""
        return self.former_name or self.weights.hash

    def differences(self, other: Identity) -> list[str]:
        return sorted(k for k in self.settings | other.settings if self.settings.get(k) != other.settings.get(k))
