"""The k-means outlier score and Amer and Goldstein's LDCOF. Row i of D has w[i] copies."""

import numpy as np

from sciforest.reference.neighbours import d
from sciforest.reference.xmeans import nearest

PASSES = 300


def lloyd(D: np.ndarray, w: np.ndarray, mu: np.ndarray, tol: float) -> np.ndarray:
    """Move the centroids until they settle. An empty cluster takes the row that fits worst."""
    for _ in range(PASSES):
        C, before, mu = nearest(D, mu), mu, mu.copy()
        empty = np.setdiff1d(np.arange(len(mu)), C)
        C[np.argsort(-np.linalg.norm(D - mu[C], axis=1), kind="stable")[: len(empty)]] = empty
        for j in np.unique(C):
            mu[j] = np.average(D[j == C], axis=0, weights=w[j == C])
        if ((mu - before) ** 2).sum() <= tol * D.var(axis=0).mean():
            break
    return mu


def large_clusters(D: np.ndarray, w: np.ndarray, mu: np.ndarray, least: float) -> np.ndarray:
    """Which clusters have at least `least` rows or, if none has, the most."""
    sizes = np.bincount(nearest(D, mu), w, len(mu))
    return sizes >= min(least, sizes.max())


def kmeans_outlier(p: np.ndarray, mu: np.ndarray) -> float:
    """The distance to the nearest of the large clusters' centroids."""
    return d(p, mu).min()


def distance_avg(D: np.ndarray, mu: np.ndarray, large: np.ndarray) -> np.ndarray:
    """Each large cluster's mean distance. One with a single distinct row borrows the others'."""
    C = nearest(D, mu)
    distances = [d(mu[j], D[j == C]) for j in np.flatnonzero(large)]
    borrowed = np.mean([each.mean() for each in distances if len(each) > 1] or [1])
    return np.array([each.mean() if len(each) > 1 else borrowed for each in distances])


def ldcof(p: np.ndarray, mu: np.ndarray, averages: np.ndarray) -> float:
    """The distance to the nearest large cluster's centroid, over its `distance_avg`."""
    return kmeans_outlier(p, mu) / averages[d(p, mu).argmin()]
