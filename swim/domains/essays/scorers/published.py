"""An ArTS checkpoint that was trained elsewhere, on ASAP and with the published target."""

from dataclasses import replace
from pathlib import Path

import torch

from swim.core.errors import UserError, name_some
from swim.core.paths import Source
from swim.core.rubric import Rubric, Scale
from swim.core.runs import find_model_dir
from swim.domains.essays.asap.rubric import SCALES
from swim.domains.essays.asap.rubric import TRAITS as ASAP_TRAITS
from swim.domains.essays.scorers.arts import ArTS
from swim.domains.essays.scorers.arts_target import Target

TRAITS = (*ASAP_TRAITS, "style", "voice")
UNEVALUATED = {"7": {"style": Scale(0, 6)}, "8": {"voice": Scale(2, 12)}}
"""The checkpoint writes these first, as decimals, so the scores that follow depend on them."""


def is_published(source: str | Path) -> bool:
    """Whether it is a transformers folder or a Hub name, and so not one of swim's runs."""
    path = Path(source)
    is_hub_name = not (path.exists() or path.is_absolute() or path.parent.exists()) and len(path.parts) == 2
    return not find_model_dir(source) and (is_hub_name or (path / "config.json").is_file())


class PublishedArTS(ArTS):
    """Reads and writes what the ArTS repository's models do: eleven traits, from an essay's first 512 tokens."""

    kind = "published_arts"

    @classmethod
    def open(cls, source: str | Path, rubric: Rubric, device: torch.device) -> "PublishedArTS":
        scorer = cls(Source(source), max_length=512)
        scorer.load(Path(source), rubric, device)
        return scorer

    def check(self, examples: object) -> None:
        """It was trained on essays that were cut, and long ones are cut in the same way."""

    def _targets(self) -> dict[str, Target]:
        if foreign := [*(set(self.rubric.tasks) - set(SCALES)), *(set(self.rubric.traits) - set(TRAITS))]:
            raise UserError(
                f"{self.name} is not a swim run, so it is taken for an ArTS checkpoint trained on ASAP, which has no "
                f"task or trait {name_some(sorted(foreign))}. Train a verifier on this data."
            )
        tasks = {
            name: replace(task, traits=task.traits | UNEVALUATED.get(name, {}))
            for name, task in self.rubric.tasks.items()
        }
        return {name: Target(Rubric(tasks, TRAITS), name, self.tokenizer, ("style", "voice")) for name in tasks}
