"""Load the scorer of a finished run."""

import shutil
from collections.abc import Callable
from pathlib import Path
from weakref import WeakValueDictionary

import torch
from lightning.pytorch.utilities import rank_zero_warn

from swim.core.data import SwimDataModule
from swim.core.errors import UserError
from swim.core.hardware import default_device
from swim.core.hashing import digest
from swim.core.rubric import Rubric
from swim.core.runs import MANIFEST, Manifest, reading
from swim.domains.essays.scorers.arts import ArTS
from swim.domains.essays.scorers.encoder import EncoderScorer
from swim.domains.essays.scorers.linear import LinearScorer
from swim.domains.essays.scorers.published import PublishedArTS, is_published
from swim.eval.scoring.base import Scorer
from swim.eval.scoring.calibration import CALIBRATION_FILE, Calibrated
from swim.eval.scoring.length import LengthScorer
from swim.eval.scoring.stored import fitted_to, record_fitted_to, scorer_dir
from swim.eval.scoring.task_match import refuse_other_scales, refuse_other_tasks

KINDS: dict[str, type[Scorer]] = {
    scorer.kind: scorer for scorer in (ArTS, EncoderScorer, LengthScorer, LinearScorer, PublishedArTS)
}

_in_use: WeakValueDictionary[str, Scorer] = WeakValueDictionary()


def load_scorer(
    run: str | Path,
    device: torch.device | str | None = None,
    scorer_class: type[Scorer] | None = None,
    rubric: Rubric | None = None,
) -> Scorer:
    """The verifier of a run. One of your own class is loaded only if you pass that class.

    A published ArTS checkpoint stores no rubric, so it needs ASAP's.
    """
    device = torch.device(device or default_device())
    if rubric and is_published(run):
        published_class = scorer_class or PublishedArTS
        if not issubclass(published_class, PublishedArTS):
            raise UserError(f"{run} is a published ArTS checkpoint, not a {published_class.__name__}.")
        published = published_class.open(run, rubric, device)
        published.freeze()
        return published
    model_dir = scorer_dir(run)
    manifest = Manifest.read(model_dir)
    scorer_class = scorer_class or KINDS.get(manifest.kind)
    if scorer_class is None:
        raise UserError(
            f"{run} holds a model of kind {manifest.kind!r}, not a built-in verifier. "
            "Name a verifier run; for a scorer of your own, give its class as scorer_class (--scorer-class)."
        )
    scorer = scorer_class(**manifest.settings)
    if (model_dir / CALIBRATION_FILE).exists():
        scorer = Calibrated(scorer)
    with reading(model_dir):
        scorer.load(model_dir, manifest.rubric, device)
    scorer.freeze()
    return scorer


def verifier_for(
    run: str | Path, data: SwimDataModule, device: torch.device, scorer_class: type[Scorer] | None = None
) -> Scorer:
    """A verifier that may judge `data`. Rewards and evaluators that name the same run share one copy."""
    if is_published(run):
        rank_zero_warn(f"{run}: overlap unknown. It may have been trained on this run's test examples.")
        key = digest(run, data.rubric.to_dict(), device, id(scorer_class))
        return _shared(key, lambda: load_scorer(run, device, scorer_class, data.rubric))
    model_dir = scorer_dir(run).resolve()
    manifest = Manifest.read(model_dir)
    if fitted_to(run) != "test":
        manifest.refuse_overlap(str(run), data.corpus.examples)
    refuse_other_scales(manifest.rubric, data.rubric, run)
    key = digest(model_dir, (model_dir / MANIFEST).stat().st_mtime_ns, device, id(scorer_class))
    scorer = _shared(key, lambda: load_scorer(model_dir, device, scorer_class))
    refuse_other_tasks(scorer, data.rubric, data.corpus.examples, run)
    return scorer


def _shared(key: str, load: Callable[[], Scorer]) -> Scorer:
    scorer = _in_use[key] = _in_use.get(key) or load()
    return scorer


def copy_verifier(source: str | Path, rubric: Rubric, folder: Path) -> None:
    """Make `folder` a verifier that stands alone."""
    if not is_published(source):
        shutil.copytree(scorer_dir(source), folder, dirs_exist_ok=True)
        return
    scorer = PublishedArTS.open(source, rubric, torch.device("cpu"))
    scorer.save(folder)
    record_fitted_to(folder, "unknown")
    Manifest(scorer.kind, rubric, scorer.settings(), [], "essays").write(folder)
