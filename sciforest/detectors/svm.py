"""The one-class support vector machine."""

import numpy as np
from sklearn import svm

from sciforest.core import parameters, threads
from sciforest.core.encoding import LARGEST
from sciforest.core.storage import require, storable
from sciforest.detectors.base import PointDetector
from sciforest.detectors.training import SMALLEST, Training, require_bounded, trimmed, variances

MAX_ROWS = 200_000
_MAX_REFITS = 20
_BLOCK_CELLS = 2**18


@storable
class OneClassSVM(PointDetector):
    """The one-class SVM of Schölkopf and others, with a Gaussian kernel, solved by libsvm.

    The score is 1 - f(x)/ρ: 0 on the boundary, and 1 far from every training row. It depends
    strongly on `gamma`. Fitting takes at least quadratic time, and is refused past 200,000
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

    row_budget = 10_000
    gamma_: float
    support_vectors_: np.ndarray  # centred and scaled
    weights_: np.ndarray  # α / ρ

    def __init__(
        self,
        nu: float = 0.5,
        *,
        gamma: float | str = "scale",
        variant: str = "plain",
        beta: float = 0.1,
        scale: bool = True,
        contamination: float | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.nu = nu
        self.gamma = gamma
        self.variant = variant
        self.beta = beta
        self.scale = scale
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _learn(self, training: Training) -> np.ndarray:
        Z, copies = training.points, training.copies
        nu = parameters.number("nu", self.nu, 0, 0.999)
        beta = parameters.number("beta", self.beta, 0, 0.5)
        eta = parameters.choice("variant", self.variant, "plain", "eta") == "eta"
        training.refuse_over(MAX_ROWS, "OneClassSVM")
        if isinstance(self.gamma, str) and self.gamma == "scale":
            self.gamma_ = 1 / max(float(variances(Z, copies).sum()) or 1, SMALLEST)
        else:
            self.gamma_ = parameters.number('gamma, unless "scale",', self.gamma, 0, LARGEST)
        weights = copies
        for _ in range(1 + eta * _MAX_REFITS):
            kept = np.flatnonzero(weights)
            support = kept[self._solve(Z[kept], weights[kept], nu)]
            scores = self._score_points(Z, self.n_jobs)
            weights, before = trimmed(scores, copies, beta), weights
            if np.array_equal(weights, before):
                break
        own_bumps = np.bincount(support, self.weights_, len(Z)) / copies
        self._allow_for_new_rows(training, lambda points: (scores + own_bumps)[points])
        return scores

    def _solve(self, Z: np.ndarray, weights: np.ndarray, nu: float) -> np.ndarray:
        """Returns the rows that are support vectors."""
        varying = Z[:, Z.any(axis=0)] if Z.any() else Z
        model = svm.OneClassSVM(gamma=self.gamma_, nu=nu)
        model.fit(varying, sample_weight=weights)
        self.support_vectors_ = Z[model.support_]
        self.weights_ = model.dual_coef_[0] / model.offset_[0]
        return model.support_

    def _score_points(self, Z: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        vectors, gamma = self.support_vectors_, self.gamma_
        norms = gamma * np.einsum("ij,ij->i", vectors, vectors)

        def score(rows: slice) -> np.ndarray:
            exponents = (2 * gamma * Z[rows]) @ vectors.T
            exponents -= norms
            exponents -= gamma * np.einsum("ij,ij->i", Z[rows], Z[rows])[:, None]
            exponents.clip(-700, 0, exponents)  # underflow is slow
            return 1 - np.exp(exponents, out=exponents) @ self.weights_

        blocks = threads.pieces(len(Z), max(64, _BLOCK_CELLS // len(vectors)))
        return np.concatenate(threads.run(score, blocks, n_jobs))

    def _validate(self) -> None:
        super()._validate()
        require(0 < self.gamma_ <= LARGEST, "gamma")
        m = self.weights_.size
        require_bounded(self.weights_, (m,), "weights", low=0)
        require_bounded(self.support_vectors_, (m, self.encoder_.n_features), "support vectors")
