"""Maia-2 (Tang et al., 2024), a network that predicts the moves of players of a given rating."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import islice

import pooch

from swim.core.errors import UserError
from swim.domains.students.records import Record

UNKNOWN_RATING = 1500


def likely_moves(records: Sequence[Record], count: int) -> list[dict[str, float]]:
    """For each record, the likeliest moves in order, with their probabilities."""
    predict, likely = _predictor(), []
    for record in records:
        ratings = (record.details.get(whose) or UNKNOWN_RATING for whose in ("rating", "opponent_rating"))
        probabilities, _ = predict(record.problem, *ratings)
        likely.append(dict(islice(probabilities.items(), count)))
    return likely


@cache
def _predictor() -> Callable[[str, int, int], tuple[dict[str, float], float]]:
    try:
        from maia2 import inference, model
    except ImportError as error:
        raise UserError(
            f"Maia-2 cannot be imported ({error}). Its pins would downgrade torch, so install it with: "
            "pip install --no-deps maia2 && pip install einops gdown pyzstd"
        ) from error
    folder = pooch.os_cache("swim") / "maia2"
    try:
        network = model.from_pretrained("rapid", save_root=str(folder))
    except Exception as error:  # its downloader raises errors of several libraries
        raise UserError(f"Maia-2's weights could not be loaded: {error}. Put rapid_model.pt in {folder}.") from error
    return partial(inference.inference_each, network, inference.prepare())
