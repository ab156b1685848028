"""Mulcross, from Rocke and Woodruff, "Identification of Outliers in Multivariate Data" (1996)."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray


def make_mulcross(
    n_samples: int = 262_144,
    n_features: int = 4,
    *,
    contamination: float = 0.1,
    n_clusters: int = 2,
    distance: float = 1.0,
    corners: ArrayLike | None = None,
    whiten: bool = False,
    random_state: int | np.random.Generator | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Generate standard normal rows with dense clusters of anomalies beside them.

    The defaults are those of Table 1 in the SCiForest paper.

    Parameters
    ----------
    n_samples : int
        Rows in all (n).
    n_features : int
        Columns (d).
    contamination : float
        Share of the rows that are anomalies (a), from 0 to 0.5.
    n_clusters : int
        Clusters that share the anomalies evenly (cl).
    distance : float
        Distance of each cluster from the origin (D), in units of the radius that holds 99.9% of
        the normal rows.
    corners : array of shape (n_clusters, n_features), optional
        Each cluster's direction, as -1 and +1. By default they are random, and distinct until all
        2**d corners are taken.
    whiten : bool
        Give the sample zero mean and identity covariance, as the original generator does.
    random_state : int or numpy.random.Generator, optional
        Seed.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The rows, shuffled.
    y : ndarray of shape (n_samples,)
        1 for an anomaly, 0 for a normal row.

    Examples
    --------
    >>> from sciforest.datasets import make_mulcross
    >>> X, y = make_mulcross(1000, random_state=0)
    >>> X.shape, int(y.sum())
    ((1000, 4), 100)
    """
    from scipy.special import chdtri

    counts = {"n_samples": n_samples, "n_features": n_features, "n_clusters": n_clusters}
    for name, count in counts.items():
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{name} must be a positive integer, not {count!r}")
    if not 0 <= contamination <= 0.5:
        raise ValueError(f"contamination must be from 0 to 0.5, not {contamination!r}")
    if not 0 <= distance < np.inf:
        raise ValueError(f"distance must be finite and not negative, not {distance!r}")
    if whiten and n_samples <= n_features:
        raise ValueError("whiten needs n_samples to exceed n_features")

    rng = np.random.default_rng(random_state)
    signs = _draw_corners(n_clusters, n_features, rng) if corners is None else np.asarray(corners)
    if signs.shape != (n_clusters, n_features) or not np.isin(signs, (-1, 1)).all():
        raise ValueError(
            f"corners must hold only -1 and +1, in {n_clusters} rows (n_clusters) "
            f"and {n_features} columns (n_features)"
        )
    centres = distance * np.sqrt(chdtri(n_features, 0.001) / n_features) * signs

    X = rng.standard_normal((n_samples, n_features))
    y = np.zeros(n_samples, dtype=np.int64)
    anomalies = rng.choice(n_samples, round(contamination * n_samples), replace=False)
    spread = np.sqrt(_cluster_variance(contamination, n_features))
    X[anomalies] = centres[np.arange(len(anomalies)) % n_clusters] + spread * X[anomalies]
    y[anomalies] = 1
    return _whitened(X) if whiten else X, y


def _draw_corners(count: int, d: int, rng: np.random.Generator) -> np.ndarray:
    corners: list[np.ndarray] = []
    taken: set[bytes] = set()
    while len(corners) < count:
        if len(taken) == 2 ** int(d):
            taken.clear()
        corner = rng.choice((-1, 1), d)
        if corner.tobytes() not in taken:
            taken.add(corner.tobytes())
            corners.append(corner)
    return np.array(corners)


def _cluster_variance(a: float, d: int) -> float:
    """Return λ, the variance at which a cluster is hardest to find by Mahalanobis distance."""
    if a * d <= 1 - a or d == 1:  # The formula is not positive here, or is 0/0.
        return 0.01
    return max(0.01, (1 - a) * (a * d - (1 - a)) / (a * ((1 - a) * d - a)))


def _whitened(X: np.ndarray) -> np.ndarray:
    U, _, Vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return np.sqrt(len(X) - 1) * U @ Vt
