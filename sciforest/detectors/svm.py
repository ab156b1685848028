"""The one-class support vector machine."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn import svm

from sciforest.backends import Backend, threads
from sciforest.core import parameters
from sciforest.data.encoding import LARGEST
from sciforest.detectors.base import Measure, Measured, ScaledDetector
from sciforest.detectors.training import SMALLEST, Training, require_bounded, trimmed, variances
from sciforest.reference import svm as reference
from sciforest.storage.tags import require, stored

MAX_ROWS = 50_000  # Ctrl-C cannot stop libsvm, so a fit must not take long
_BLOCK_CELLS = 2**18


@stored("svm")
class SupportVectors(Measure):
    is_costly = True

    gamma: float
    support_vectors: np.ndarray  # centred and scaled
    weights: np.ndarray  # α / ρ

    @property
    def n_features(self) -> int:
        return self.support_vectors.shape[1]

    def score(self, Z: np.ndarray, backend: Backend, n_jobs: int | None = None) -> np.ndarray:
        vectors, gamma = self.support_vectors, self.gamma
        if backend.is_reference:
            return np.array([reference.score(x, vectors, self.weights, gamma) for x in Z])
        norms = gamma * np.einsum("ij,ij->i", vectors, vectors)

        def score(rows: slice) -> np.ndarray:
            exponents = (2 * gamma * Z[rows]) @ vectors.T
            exponents -= norms
            exponents -= gamma * np.einsum("ij,ij->i", Z[rows], Z[rows])[:, None]
            exponents.clip(-700, 0, exponents)  # underflow is slow
            return 1 - np.exp(exponents, out=exponents) @ self.weights

        blocks = threads.pieces(len(Z), max(64, _BLOCK_CELLS // len(vectors)))
        return np.concatenate(threads.run(score, blocks, n_jobs))

    def check(self) -> None:
        require(0 < self.gamma <= LARGEST, "gamma")
        m = self.weights.size
        require_bounded(self.weights, (m,), "weights", low=0)
        require_bounded(self.support_vectors, (m, self.n_features), "support vectors")


@parameters.declared
class OneClassSVM(ScaledDetector):
    """The one-class SVM of Schölkopf and others, with a Gaussian kernel, solved by libsvm.

    The score is 1 - f(x)/ρ: 0 on the boundary, and 1 far from every training row. It depends
    strongly on `gamma`. Fitting takes at least quadratic time, and is refused past 50,000
    distinct rows.

    Parameters
    ----------
    nu : float
        About this share of the training rows lies outside the boundary.
    gamma : float or "scale"
        The kernel is exp(-γ ‖x - y‖²). "scale" is 1 over the sum of the columns' variances.
    variant : "plain" or "eta"
        Amer, Goldstein and Abdennadher's eta variant refits on the most normal rows until they
        stay the same, at most 20 times.
    beta : float
        The share of rows that the eta variant leaves out.

    The other parameters are those of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import OneClassSVM
    >>> OneClassSVM().fit([[-1], [-1], [1], [1]]).anomaly_score([[0], [9]]).round(2)
    array([0.28, 1.  ])
    """

    method_name, row_budget = "svm", 10_000

    nu: float = 0.5
    _: KW_ONLY
    gamma: float | str = "scale"
    variant: str = "plain"
    beta: float = 0.1

    def measure(self, training: Training) -> Measured:
        Z, copies = training.points, training.copies
        nu = parameters.number("nu", self.nu, 0, 0.999)
        beta = parameters.number("beta", self.beta, 0, 0.5)
        eta = parameters.choice("variant", self.variant, "plain", "eta") == "eta"
        cost = f", which would take about {(len(Z) / 10_000) ** 2:,.0f} times as long as 10,000"
        training.refuse_over(MAX_ROWS, "OneClassSVM", cost)
        if isinstance(self.gamma, str) and self.gamma == "scale":
            gamma = 1 / max(float(variances(Z, copies).sum()) or 1, SMALLEST)
        else:
            gamma = parameters.number('gamma, unless "scale",', self.gamma, 0, LARGEST)
        if self.engine.is_reference:
            alphas = reference.solve_eta(Z, copies, gamma, nu, beta if eta else 0)
            kept = SupportVectors(gamma, Z[alphas > 0], alphas[alphas > 0])
            scores = kept.score(Z, self.engine)
            return Measured(kept, scores, lambda points: (scores + alphas / copies)[points])
        weights = copies
        for _ in range(1 + eta * reference.MAX_REFITS):
            used = np.flatnonzero(weights)
            places, alphas = _solve(Z[used], weights[used], gamma, nu)
            support = used[places]
            kept = SupportVectors(gamma, Z[support], alphas)
            scores = kept.score(Z, self.engine, self.n_jobs)
            weights, before = trimmed(scores, copies, beta), weights
            if np.array_equal(weights, before):
                break
        own_bumps = np.bincount(support, alphas, len(Z)) / copies
        return Measured(kept, scores, lambda points: (scores + own_bumps)[points])


def _solve(Z: np.ndarray, weights: np.ndarray, gamma: float, nu: float) -> tuple[Any, np.ndarray]:
    """The rows that are support vectors, and their α / ρ."""
    varying = Z[:, Z.any(axis=0)] if Z.any() else Z
    model = svm.OneClassSVM(gamma=gamma, nu=nu).fit(varying, sample_weight=weights)
    return model.support_, model.dual_coef_[0] / model.offset_[0]
