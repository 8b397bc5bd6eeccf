"""Where a run keeps its verifier, what that was fitted to, and how it did on its validation essays."""

from pathlib import Path
from typing import Literal

from swim.core.errors import UserError
from swim.core.runs import find_model_dir, read_json, require_model_dir, write_json

VERIFIER_FOLDER = "verifier"
VALIDATION_FILE = "validation.json"
PROVENANCE_FILE = "provenance.json"

FittedTo = Literal["train", "test", "unknown"]


def scorer_dir(run: str | Path) -> Path:
    """A verifier run's model, or the copy of it that a generator run carries."""
    model_dir = require_model_dir(run)
    return find_model_dir(model_dir / VERIFIER_FOLDER) or model_dir


def fitted_to(source: str | Path) -> FittedTo:
    """The split that a verifier learnt from. That of a checkpoint trained elsewhere is unknown."""
    if find_model_dir(source) is None:
        return "unknown"
    path = scorer_dir(source) / PROVENANCE_FILE
    return read_json(path)["fitted_to"] if path.exists() else "train"


def record_fitted_to(model_dir: Path, split: FittedTo) -> None:
    write_json(model_dir / PROVENANCE_FILE, {"fitted_to": split})


def refuse_as_reward(source: str | Path) -> None:
    if fitted_to(source) == "test":
        raise UserError(
            f"The verifier {source} was fitted to test essays, so it may evaluate a simulator but never reward one. "
            "Name a verifier that learnt from the training split."
        )


def stored_validation(model_dir: Path) -> dict[str, float]:
    """`val/qwk` and `val/length_qwk`, where they were measured and defined."""
    path = model_dir / VALIDATION_FILE
    return read_json(path) if path.exists() else {}


def refuse_weak_verifier(model_dir: Path) -> None:
    figures = stored_validation(model_dir)
    qwk, length_qwk = figures.get("val/qwk"), figures.get("val/length_qwk")
    if qwk is not None and length_qwk is not None and qwk < length_qwk:
        raise UserError(
            f"Stopped before GRPO: on the validation essays the verifier in {model_dir} agrees with the raters at QWK "
            f"{qwk:.3f}, and word count alone at {length_qwk:.3f}, so its reward would mislead. Train it on more "
            "essays or with another scorer (swim.LinearScorer needs the fewest), or simulate with SFT alone. "
            "To go on anyway, set `allow_weak_verifier: true` in the init_args of swim.PAR."
        )
