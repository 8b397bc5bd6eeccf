"""StudentSim's F for writing: how alike two texts are in their density of errors, overall and by issue type."""

from collections.abc import Mapping
from statistics import fmean


def error_profile_similarity(simulated: Mapping[str, float], real: Mapping[str, float]) -> float:
    """From 0 to 1. Both give errors per 100 words by issue type; types that the checker cannot give take no part."""
    overall = _closeness(sum(simulated.values()), sum(real.values()))
    return (overall + fmean(_closeness(simulated[kind], real[kind]) for kind in real)) / 2


def _closeness(x: float, y: float) -> float:
    return min(x, y) / max(x, y) if x or y else 1.0
