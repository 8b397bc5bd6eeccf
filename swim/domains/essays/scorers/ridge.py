"""Ridge regression in its dual form, where leaving each example out in turn costs almost nothing."""

import numpy as np
from scipy import linalg, sparse

PENALTIES = np.geomspace(0.25, 64, 9)
DENSE_SHARE = 0.04


def inner_products(rows: sparse.csr_array) -> np.ndarray:
    """Of every pair of rows. The few columns that many rows fill are far quicker to multiply as dense ones."""
    common = np.bincount(rows.indices, minlength=rows.shape[1]) > DENSE_SHARE * rows.shape[0]
    dense, rare = rows[:, common].toarray(), rows[:, ~common]
    return dense @ dense.T + (rare @ rare.T).toarray()


def solve_ridge(kernel: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dual coefficients and leave-one-out predictions, with each column's best penalty by the latter.

    `targets` has a row for each example, and NaN where one is unknown. Those get coefficient 0 and prediction NaN.
    """
    duals, held_out = np.zeros_like(targets), np.full_like(targets, np.nan)
    patterns, pattern_of = np.unique(~np.isnan(targets.T), axis=0, return_inverse=True)
    for number, known in enumerate(patterns):
        if not known.any():
            continue
        values, vectors = linalg.eigh(kernel[np.ix_(known, known)], driver="evd")
        shrinkage = 1 / (values[:, None] + PENALTIES.astype(values.dtype))
        inverse_diagonals = vectors**2 @ shrinkage
        for column in np.flatnonzero(pattern_of == number):
            target = targets[known, column]
            candidates = vectors @ (shrinkage * (target @ vectors)[:, None])
            errors = candidates / inverse_diagonals
            best = np.square(errors).sum(0).argmin()
            duals[known, column], held_out[known, column] = candidates[:, best], target - errors[:, best]
    return duals, held_out
