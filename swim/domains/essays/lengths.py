"""How long an essay with a given profile should be."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from sklearn.linear_model import Ridge

from swim.core.rubric import Scores, Task
from swim.domains.essays.profiles import RealProfile

NEIGHBOURS = 20
PENALTY = 0.1


@dataclass(frozen=True)
class LengthPlan:
    """For one task: a regression of the root of the token count on the scores, and each real essay's residual.

    Real essays with the same profile are too few to draw from, and the nearest ones differ from it on traits that bear
    on length. The regression says how much each does.
    """

    task: Task
    weights: np.ndarray
    intercept: float
    typical: np.ndarray
    residuals: np.ndarray

    @classmethod
    def fit(cls, essays: Sequence[RealProfile], task: Task) -> "LengthPlan":
        rows = np.array([task.fractions(essay.scores) for essay in essays])
        roots = np.sqrt([essay.tokens for essay in essays])
        ridge = Ridge(PENALTY).fit(rows, roots)
        typical = ridge.predict(rows)
        return cls(task, ridge.coef_, ridge.intercept_, typical, roots - typical)

    def draw(self, scores: Scores, spread: float, rng: Random) -> int:
        """The typical length, off by `spread` times the residual of a real essay whose typical length is close."""
        typical = self.intercept + self.weights @ self.task.fractions(scores)
        gaps = abs(self.typical - typical).round(6)
        residuals = self.residuals[gaps <= np.sort(gaps)[:NEIGHBOURS].max()]
        middle = np.median(residuals)
        root = typical + middle + spread * (rng.choice(residuals.tolist()) - middle)
        return round(max(root, 1) ** 2)
