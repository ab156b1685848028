"""X-means: Algorithm 1 of Murthy and Narayana's AM_C_IForest paper, after Pelleg and Moore.

Functions that run k-means take it as an argument, so that its compiled twin can stand in.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sciforest.reference.randomness import RandomStream

SMALLEST_VARIANCE = 1e-290  # clusters of identical rows would have infinite likelihood
_POWER_STEPS = 6


class Clusters(NamedTuple):
    """A partition. No cluster is empty."""

    labels: np.ndarray
    mu: np.ndarray  # the centroids
    sizes: np.ndarray
    errors: np.ndarray  # each cluster's sum of squared distances to its centroid


KMeans = Callable[[np.ndarray, np.ndarray, int], Clusters]


def squared_distances(D: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """Rows x centroids, added up in column order."""
    total = np.zeros((len(D), len(mu)))
    for j in range(D.shape[1]):
        total += (D[:, j, None] - mu[:, j]) ** 2
    return total


def nearest(D: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """Each row's nearest centroid; of equally near ones, the first."""
    return squared_distances(D, mu).argmin(axis=1)


def k_means(D: np.ndarray, mu: np.ndarray, I_max: int) -> Clusters:
    """Lloyd's passes from `mu`, until no row moves. A centroid that loses all its rows goes."""
    labels = np.full(len(D), -1)
    for _ in range(I_max):
        previous, labels = labels, nearest(D, mu)
        if (labels == previous).all():
            break
        labels = np.unique(labels, return_inverse=True)[1]
        sizes = np.bincount(labels)
        mu = np.column_stack([np.bincount(labels, column) / sizes for column in D.T])
    own_distance = squared_distances(D, mu)[np.arange(len(D)), labels]
    return Clusters(labels, mu, sizes, np.bincount(labels, own_distance))


def bic(sizes: np.ndarray, SSE: float, M: int) -> float:
    """The BIC of round Gaussian clusters with one shared variance, in M dimensions."""
    R, K = int(sizes.sum()), len(sizes)
    if R <= K:
        return -math.inf
    variance = max(SSE / (M * (R - K)), SMALLEST_VARIANCE)
    log_likelihood = (
        float(sizes @ np.log(sizes / R))
        - R * M / 2 * math.log(2 * math.pi * variance)
        - M * (R - K) / 2
    )
    return log_likelihood - K * (M + 1) / 2 * math.log(R)


def perturbation(deviations: np.ndarray) -> np.ndarray:
    """δ, along the leading principal axis: power iteration from the farthest row."""
    farthest = deviations[np.einsum("ij,ij->i", deviations, deviations).argmax()]
    length = math.sqrt(farthest @ farthest)
    unit = deviations / length
    axis = farthest / length
    for _ in range(_POWER_STEPS):
        axis = unit.dot(axis).dot(unit)
    return axis * (length / 2 / math.sqrt(axis @ axis))


class Split(NamedTuple):
    """A cluster's two children, and its own squared error."""

    children: Clusters
    SSE: float

    @property
    def bic_gain(self) -> float:
        """Line 6."""
        _, mu, sizes, errors = self.children
        BIC_split = bic(sizes, errors.sum(), mu.shape[1])
        BIC_nosplit = bic(sizes.sum(keepdims=True), self.SSE, mu.shape[1])
        return BIC_split - BIC_nosplit


def try_split(C_i: np.ndarray, I_max: int, k_means: KMeans = k_means) -> Split | None:
    """Lines 4 and 5. None if the cluster has too few rows, or too few distinct ones."""
    if len(C_i) <= 2:
        return None
    centred = C_i - C_i[0]  # identical rows become exact zeros
    deviations = centred - centred.sum(axis=0) / len(C_i)
    SSE = float(np.vdot(deviations, deviations))
    if SSE <= SMALLEST_VARIANCE:
        return None
    mu_i, delta = C_i[0] - deviations[0], perturbation(deviations)
    children = k_means(C_i, np.array([mu_i + delta, mu_i - delta]), I_max)
    return Split(children, SSE) if len(children.mu) == 2 else None


def initial_centroids(D: np.ndarray, K: int, seed: int) -> np.ndarray:
    """Up to K distinct rows, drawn as in Arthur and Vassilvitskii's k-means++."""
    stream = RandomStream(seed)
    chosen = [stream.below(len(D))]
    distance = np.full(len(D), np.inf)
    while len(chosen) < K:
        distance = np.minimum(distance, squared_distances(D, D[chosen[-1:]])[:, 0])
        cumulative = np.cumsum(distance)
        if not cumulative[-1]:
            break
        chosen.append(int(cumulative.searchsorted(stream.uniform() * cumulative[-1], "right")))
    return D[chosen]


def x_means(
    D: np.ndarray, K_min: int, K_max: int, I_max: int, seed: int = 0, k_means: KMeans = k_means
) -> tuple[np.ndarray, np.ndarray]:
    """Algorithm 1: each row's cluster, and the centroids. I_max bounds every k-means run."""
    labels, centroids, _, _ = k_means(D, initial_centroids(D, K_min, seed), I_max)  # line 1
    mu = list(centroids)
    while True:  # line 2
        splits = {i: try_split(D[labels == i], I_max, k_means) for i in range(len(mu))}  # line 3
        better = [(i, split) for i, split in splits.items() if split and split.bic_gain > 0]
        better.sort(key=lambda pair: -pair[1].bic_gain)  # when K_max binds, the largest gains win
        accepted = better[: K_max - len(mu)]  # line 7
        if not accepted:  # line 8
            return labels, np.array(mu)  # line 9
        for i, (children, _) in accepted:
            labels[labels == i] = np.where(children.labels, len(mu), i)
            mu[i] = children.mu[0]
            mu.append(children.mu[1])
