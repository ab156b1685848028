"""Minimise Eq. 11 of the AM_C_IForest paper over the Huber mixture of each forest.

ĥ = (1 - ε)·(softmax length) + Σ ε·w_i·h_i is linear in u = (1 - ε, ε·w), which lies on a simplex.
So the task is least squares, with one simplex per forest.
"""

from dataclasses import replace

import numpy as np

from sciforest.backends.readable import Backend, Take
from sciforest.backends.threads import pieces
from sciforest.forests.clustered import ClusteredForest
from sciforest.reference.tree import c

_CHUNK_ROWS = 4096
# Relative to the data's own terms. The first settles ties for ε = 0; the second enforces Σu = 1.
_RIDGE, _CONSTRAINT = 1e-12, 1e7


def targets_from_labels(normal: np.ndarray, psi: int) -> np.ndarray:
    """Targets that average c(ψ), with each class as far from that as it is rare."""
    share = normal.mean()
    return c(psi) * (1 + 0.5 * (normal - share) / np.sqrt(share * (1 - share)))


def fit_mixtures(
    model: ClusteredForest, take: Take, targets: np.ndarray, backend: Backend
) -> ClusteredForest:
    """The model with the mixtures that best predict the targets of rows that `take` gives."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import nnls

    plain = [replace(part, epsilon=0.0) for part in model.forests]
    width = len(plain[0].w) + 1
    size = len(plain) * width
    gram, moments = np.zeros((size, size)), np.zeros(size)
    for chunk in pieces(len(targets), _CHUNK_ROWS):
        design = np.zeros((chunk.stop - chunk.start, len(plain), width))
        X = take(chunk)
        for k, rows in model.visits(X, backend):
            design[rows, k, 0] = model.factors[k] * backend.attended_lengths(plain[k], X[rows])
            design[rows, k, 1:] = model.factors[k] * backend.path_lengths(plain[k].forest, X[rows])
        columns = design.reshape(len(design), size)
        gram += columns.T @ columns
        moments += targets[chunk] @ columns

    unit = max(np.trace(gram), 1.0)
    prior = np.tile(np.eye(1, width)[0], len(plain))
    root = cholesky(gram / unit + _RIDGE * np.eye(size))
    goal = solve_triangular(root, moments / unit + _RIDGE * prior, trans="T")
    stiffness = np.sqrt(_CONSTRAINT)
    sums = stiffness * np.kron(np.eye(len(plain)), np.ones(width))
    u, _ = nnls(
        np.vstack([root, sums]), np.append(goal, [stiffness] * len(plain)), maxiter=30 * size
    )

    fitted = [
        replace(part, epsilon=float(1 - softmax / (softmax + w.sum())), w=w / w.sum())
        if w.any()
        else part
        for part, softmax, w in zip(plain, u[::width], u.reshape(-1, width)[:, 1:], strict=True)
    ]
    return replace(model, forests=tuple(fitted))
