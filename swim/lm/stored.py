"""The generator that a run's manifest describes."""

from pathlib import Path

import torch

from swim.core.errors import UserError
from swim.core.hardware import fastest_dtype
from swim.core.runs import GENERATOR, Manifest
from swim.lm.backbone import Backbone
from swim.lm.model import LanguageModel


def stored_backbone(manifest: Manifest, source: str | Path) -> Backbone:
    if manifest.kind != GENERATOR:
        raise UserError(f"{source} holds no trained model that writes. Name an SFT or GRPO run.")
    return Backbone(**manifest.settings["backbone"])


def frozen_generator(model_dir: Path, device: torch.device, adapter: Path | None = None) -> LanguageModel:
    """With the run's own adapter, or another of the same shape."""
    backbone = stored_backbone(Manifest.read(model_dir), model_dir)
    return LanguageModel(backbone, device, fastest_dtype(device), adapter or model_dir).frozen()
