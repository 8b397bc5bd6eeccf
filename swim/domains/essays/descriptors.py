"""What a rubric says of a trait's levels, put into words for any score."""

from collections.abc import Sequence

from swim.core.rubric import Scale, plain_number

Ladder = dict[float, str]
"""The described scores of one trait, each with its descriptor."""


def own_ladder(scale: Scale) -> Ladder:
    return {score: text for score, text in zip(scale.values, scale.descriptors, strict=False) if text}


def spread_ladder(descriptors: Sequence[str], scale: Scale) -> Ladder:
    """Descriptors, lowest first, at even steps over the scale. On a sum of two raters, one rater's levels double."""
    step = scale.span / (len(descriptors) - 1)
    return {plain_number(scale.min + rung * step): text for rung, text in enumerate(descriptors)}


def describe(score: float, ladder: Ladder) -> str:
    """A score's descriptor or, where it has none, those of its nearest neighbours."""
    if (score := plain_number(score)) in ladder:
        return ladder[score]
    below = max((rung for rung in ladder if rung < score), default=None)
    above = min((rung for rung in ladder if rung > score), default=None)
    sides = [] if below is None else [f'Better than "{ladder[below]}"']
    return " ".join(sides + ([] if above is None else [f'Weaker than "{ladder[above]}"']))


def contrast(ladder: Ladder) -> str:
    return f"At the high end: {ladder[max(ladder)]} At the low end: {ladder[min(ladder)]}"
