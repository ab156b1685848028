"""Ways to get scores from a detector. The paper does not say which it used.

Each takes an unfitted detector, rows, labels and a seed, and returns a score for every row, or NaN
for a row that is not judged.
"""

from typing import Any

import numpy as np

from paper_repro.am_c_iforest.data import Rows, take
from paper_repro.measuring import sample_rows

SVM_ROWS = 4000
LABELLED_ROWS = 10_000
WINDOW = 4096


def batch(detector: Any, X: Rows, y: np.ndarray, seed: int) -> np.ndarray:
    return detector.fit_score(X)


def fit_to_sample(detector: Any, X: Rows, y: np.ndarray, seed: int) -> np.ndarray:
    rows = np.random.default_rng(seed).permutation(len(y))[:SVM_ROWS]
    return detector.fit(take(X, rows)).anomaly_score(X)


def fit_to_normal_rows(detector: Any, X: Rows, y: np.ndarray, seed: int) -> np.ndarray:
    return detector.fit(take(X, np.flatnonzero(y == 0))).anomaly_score(X)


def attention_from_labels(detector: Any, X: Rows, y: np.ndarray, seed: int) -> np.ndarray:
    """Eq. 11. The labelled rows are scored too, which favours the method."""
    rows = sample_rows(y, LABELLED_ROWS, seed)
    return detector.fit(X).fit_attention(take(X, rows), y[rows]).anomaly_score(X)


def stream(detector: Any, X: Rows, y: np.ndarray, seed: int) -> np.ndarray:
    """The first window is not judged, since the published method gives it no scores."""
    window = min(WINDOW, len(y) // 4)
    scores = detector.set_params(window_size=window).process(X)
    scores[:window] = np.nan
    return scores


def shuffled_stream(detector: Any, X: Rows, y: np.ndarray, seed: int) -> np.ndarray:
    order = np.random.default_rng(seed).permutation(len(y))
    return stream(detector, take(X, order), y[order], seed)[np.argsort(order)]
