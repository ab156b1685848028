"""Baselines that need more than a parameter to match the paper. Each offers `fit_score`."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import minmax_scale, scale

from sciforest.detectors import ORCA, OneClassSVM

# The closest that isotree comes to the paper's SCiForest, on one thread.
ISOTREE_SETTINGS = {
    "ndim": 2,
    "ntry": 10,
    "prob_pick_avg_gain": 1,
    "coefs": "uniform",
    "max_depth": None,
    "penalize_range": True,
    "sample_size": 256,
    "ntrees": 100,
    "missing_action": "fail",
    "nthreads": 1,
}


@dataclass
class CaputoSVM:
    """The paper names only the rule for γ. That rule and ν are as in R's kernlab."""

    verdicts_only: bool = False
    random_state: int = 0

    def fit_score(self, X: np.ndarray) -> np.ndarray:
        left, right = np.random.default_rng(self.random_state).choice(scale(X), (2, len(X) // 2))
        squares = np.square(left - right).sum(axis=1)
        gamma = float(np.mean(1 / np.quantile(squares[squares > 0], [0.1, 0.9])))
        scores = OneClassSVM(nu=0.2, gamma=gamma).fit_score(X)
        return scores > 0 if self.verdicts_only else scores


class UnitRangeORCA:
    """ORCA with every row ranked, on columns scaled from 0 to 1."""

    def fit_score(self, X: np.ndarray) -> np.ndarray:
        return ORCA(n_outliers=1.0, scale=False).fit_score(minmax_scale(X))


class ScikitLearnLOF:
    """Its neighbours may all be copies of the row, whose density is then unbounded."""

    def fit_score(self, X: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Duplicate values")
            return -LocalOutlierFactor(10).fit(X).negative_outlier_factor_


@dataclass
class Isotree:
    """An independent SCiForest, at the paper's settings."""

    random_state: int = 0

    def fit_score(self, X: np.ndarray) -> np.ndarray:
        import isotree  # in the bench extra, which a quick run does without

        forest = isotree.IsolationForest(
            **ISOTREE_SETTINGS,
            # isotree seeds tree i with random_seed + i, so close seeds would share most trees.
            random_seed=1000 * self.random_state,
        )
        return forest.fit(X).predict(X)
