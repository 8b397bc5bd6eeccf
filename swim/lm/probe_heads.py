"""Two linear heads on a frozen model's hidden states: which one class a text is in, and which flags it raises."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from swim.core.errors import UserError
from swim.core.hashing import file_hash
from swim.core.runs import ADAPTER_WEIGHTS, PROBES, Manifest, require_model_dir
from swim.lm.weights import read_tensors, write_tensors

WEIGHTS = "probes.safetensors"


def adapter_digest(model_dir: Path) -> str:
    """Probes mean something only on the hidden states of the adapter that they were trained on."""
    return file_hash(model_dir / ADAPTER_WEIGHTS)[:16]


class ProbeHeads(nn.Module):
    """`f1` is each flag's on validation data. `slope` and `shift` turn a flag's logit into a calibrated one."""

    centre: Tensor
    spread: Tensor
    slope: Tensor
    shift: Tensor
    f1: Tensor

    def __init__(self, width: int, classes: Sequence[str], flags: Sequence[str]) -> None:
        super().__init__()
        self.classes, self.flags = list(classes), list(flags)
        self.heads = nn.Linear(width, len(classes) + len(flags))
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)
        for name, size, value in (("centre", width, 0), ("spread", width, 1)):
            self.register_buffer(name, torch.full((size,), float(value)))
        for name, value in (("slope", 1), ("shift", 0), ("f1", 0)):
            self.register_buffer(name, torch.full((len(flags),), float(value)))

    def forward(self, states: Tensor) -> tuple[Tensor, ...]:
        """The logits of the classes, and those of the flags before calibration."""
        with torch.autocast(states.device.type, enabled=False):
            return self.heads((states - self.centre) / self.spread).split([len(self.classes), len(self.flags)], 1)

    @torch.no_grad()
    def probabilities(self, states: Tensor) -> tuple[Tensor, Tensor]:
        classes, flags = self(states.to(self.centre.device))
        return classes.softmax(1), (flags * self.slope + self.shift).sigmoid()

    def save(self, model_dir: Path) -> None:
        model_dir.mkdir(parents=True, exist_ok=True)
        write_tensors(model_dir / WEIGHTS, self.state_dict())

    @classmethod
    def load(cls, run: str | Path, simulator: Path) -> ProbeHeads:
        manifest = Manifest.read(model_dir := require_model_dir(run))
        if manifest.kind != PROBES:
            raise UserError(f"{run} holds no probes. Name a run of swim.Probes.")
        if manifest.settings["simulator"] != adapter_digest(simulator):
            raise UserError(f"The probes {run} were trained on another simulator than {simulator}.")
        weights = read_tensors(model_dir / WEIGHTS)
        probes = cls(len(weights["centre"]), manifest.settings["classes"], manifest.settings["flags"])
        probes.load_state_dict(weights)
        return probes
