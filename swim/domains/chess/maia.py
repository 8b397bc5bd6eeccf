"""Maia-2 (Tang et al., 2024), a network that predicts the moves of players of a given rating."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import islice

import pandas as pd
import pooch

from swim.core.episode import Episode
from swim.core.errors import UserError

UNKNOWN_RATING = 1500
BATCH_SIZE = 256

Question = tuple[str, int, int]
"""A FEN, the mover's rating and the opponent's."""

_answers: dict[Question, dict[str, float]] = {}
"""Each stage of a command, its hints and its baseline ask about the same positions."""


def likely_moves(records: Sequence[Episode], count: int) -> list[dict[str, float]]:
    """For each record, the likeliest moves in order, with their probabilities."""
    predict, questions = _predictor(), list(map(_question, records))
    if new := [question for question in dict.fromkeys(questions) if question not in _answers]:
        table, _ = predict(pd.DataFrame(new, columns=["board", "active_elo", "opponent_elo"]).assign(move=""))
        _answers.update(zip(new, table["move_probs"], strict=True))
    return [dict(islice(_answers[question].items(), count)) for question in questions]


def _question(record: Episode) -> Question:
    own, other = (record.details.get(whose) or UNKNOWN_RATING for whose in ("rating", "opponent_rating"))
    return record.problem, own, other


@cache
def _predictor() -> Callable[[pd.DataFrame], tuple[pd.DataFrame, float]]:
    try:
        from maia2 import inference, model
    except ImportError as error:
        raise UserError(
            f"Maia-2 cannot be imported ({error}). Its pins ask for an older Python and torch, so install it with: "
            "pip install --no-deps --ignore-requires-python 'maia2>=0.11' && pip install einops gdown pyzstd"
        ) from error
    folder = pooch.os_cache("swim") / "maia2"
    try:
        network = model.from_pretrained("rapid", save_root=str(folder))
    except Exception as error:  # its downloader raises errors of several libraries
        raise UserError(f"Maia-2's weights could not be loaded: {error}. Put rapid_model.pt in {folder}.") from error
    return partial(inference.inference_batch, model=network, verbose=False, batch_size=BATCH_SIZE, num_workers=0)
