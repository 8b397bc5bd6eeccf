"""The generator that a run's manifest describes."""

from pathlib import Path

from swim.core.errors import UserError
from swim.core.runs import Manifest
from swim.lm.backbone import Backbone

GENERATOR = "generator"


def stored_backbone(manifest: Manifest, source: str | Path) -> Backbone:
    if manifest.kind != GENERATOR:
        raise UserError(f"{source} holds a verifier, which cannot write. Name an SFT or GRPO run.")
    return Backbone(**manifest.settings["backbone"])
