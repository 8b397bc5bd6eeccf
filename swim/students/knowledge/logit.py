"""A conditional logit with a ridge penalty: a candidate's chance is the softmax of a weighted sum of its features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from swim.students.knowledge.log import look_up

FEWEST_USES = 3
"""A feature of fewer training candidates gets no weight, as it could only memorise them."""
WHITENED = 96


@dataclass(frozen=True)
class Weights:
    """`names` are sorted hashes. A feature that is not among them weighs nothing."""

    names: np.ndarray
    values: np.ndarray

    def of(self, names: np.ndarray) -> np.ndarray:
        return look_up(self.names, self.values, names)


@dataclass(frozen=True)
class Decisions:
    """A row of `features` for each candidate, and a column for each of `names`. Each decision has `sizes` of the rows.

    `chosen` marks the candidates that were taken.
    """

    features: sparse.csr_array
    names: np.ndarray
    sizes: np.ndarray
    chosen: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def log_probs(self, weights: np.ndarray) -> np.ndarray:
        logits = self.features @ weights
        logits -= np.maximum.reduceat(logits, self.starts).repeat(self.sizes)
        return logits - np.log(np.add.reduceat(np.exp(logits), self.starts)).repeat(self.sizes)

    def loss(self, weights: Weights) -> float:
        return -self.log_probs(weights.of(self.names))[self.chosen].sum()


def fit_path(blocks: Sequence[Decisions], penalties: Sequence[float]) -> Iterator[Weights]:
    """For each penalty in turn, the weights that minimise the summed log-loss plus penalty / 2 times their squares."""
    names = np.unique(np.concatenate([block.names for block in blocks]))
    columns = [np.searchsorted(names, block.names) for block in blocks]
    uses, squares, weights = np.zeros((3, len(names)))
    for block, own in zip(blocks, columns, strict=True):
        uses[own] += np.bincount(block.features.indices, minlength=len(own))
        squares[own] += np.bincount(block.features.indices, block.features.data**2, minlength=len(own))
    kept = uses >= FEWEST_USES
    count = sum(len(block.sizes) for block in blocks)
    common = np.argsort(-uses[columns[0]], kind="stable")[: min(WHITENED, kept[columns[0]].sum())]
    curvature = _curvature(blocks[0], common) * count / len(blocks[0].sizes)

    def objective(step: np.ndarray, basis: sparse.csr_array, penalty: float) -> tuple[float, np.ndarray]:
        trial = weights + basis @ step
        loss, gradient = penalty / 2 * trial @ trial, penalty * trial
        for block, own in zip(blocks, columns, strict=True):
            log_probs = block.log_probs(trial[own])
            loss -= log_probs[block.chosen].sum()
            gradient[own] += (np.exp(log_probs) - block.chosen) @ block.features
        return loss, gradient @ basis

    for penalty in penalties:
        basis = _basis(kept / np.sqrt(squares / 8 + penalty), columns[0][common], curvature, penalty)
        options = {"ftol": 1e-7, "maxiter": 300}
        found = minimize(objective, np.zeros(len(names)), (basis, penalty), "L-BFGS-B", jac=True, options=options)
        weights = weights + basis @ found.x
        yield Weights(names[kept], weights[kept])


def _curvature(block: Decisions, columns: np.ndarray) -> np.ndarray:
    """The Hessian of the loss where all weights are 0."""
    features = block.features[:, columns].toarray()
    features -= (np.add.reduceat(features, block.starts) / block.sizes[:, None]).repeat(block.sizes, axis=0)
    features /= np.sqrt(block.sizes.repeat(block.sizes))[:, None]
    return features.T @ features


def _basis(scales: np.ndarray, common: np.ndarray, curvature: np.ndarray, penalty: float) -> sparse.csr_array:
    """Directions in which the loss is about equally curved.

    The common features are near copies of one another, which costs L-BFGS hundreds of steps unless they are whitened.
    """
    scales[common] = 0
    spreads, axes = np.linalg.eigh(curvature)
    places = common.repeat(len(common)), np.tile(common, len(common))
    whitening = sparse.csr_array(((axes / np.sqrt(abs(spreads) + penalty)).ravel(), places), shape=[len(scales)] * 2)
    return whitening + sparse.diags_array(scales)
