"""Algorithm X of Murthy and Narayana, "Anomaly Detection in Streaming Data Using Attention
Mechanism-Based Clustered Isolation Forest"."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sciforest.reference import attention
from sciforest.reference.iforest import iforest
from sciforest.reference.randomness import tree_stream
from sciforest.reference.tree import Tree, anomaly_score, path_length, subsample
from sciforest.reference.xmeans import nearest, x_means

BANDWIDTH_ROWS = 32
LARGEST_Z = 1e6  # farther out, rounding would swamp the differences between keys


def standardiser(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation; 1 for a constant column."""
    deviation = (X - X[0]).std(axis=0)
    return X.mean(axis=0), np.where(deviation > 0, deviation, 1.0)


def standardise(X: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """z, in which queries meet keys."""
    return ((X - mean) / deviation).clip(-LARGEST_Z, LARGEST_Z)


def child_seed(seed: int, number: int) -> int:
    """The seed of one cluster's forest, or of the refresh at one row."""
    return tree_stream(seed, number).word()


def bandwidth_rows(n: int) -> np.ndarray:
    """The rows of a cluster that set its ω."""
    count = min(n, BANDWIDTH_ROWS)
    return np.arange(count) * n // count


@dataclass
class Cluster:
    """A cluster's centroid, its forest IF_k, and what attention needs."""

    mu: np.ndarray
    forest: list[Tree]
    keys: list[np.ndarray]
    omega: float


@dataclass
class Model:
    """What one window teaches."""

    clusters: list[Cluster]
    mean: np.ndarray
    deviation: np.ndarray


def tree_keys(forest: list[Tree], X: np.ndarray, Z: np.ndarray, seed: int) -> list[np.ndarray]:
    """Eq. 8 for each tree of a forest grown on X from `seed`."""
    return [attention.tree_key(v)[None] for v in leaf_keys(forest, X, Z, seed)]


def leaf_keys(forest: list[Tree], X: np.ndarray, Z: np.ndarray, seed: int) -> list[np.ndarray]:
    """The leaf vectors themselves, which Utkin, Ageev and Konstantinov use as keys."""
    own = [subsample(len(X), T[0].size, tree_stream(seed, i)) for i, T in enumerate(forest)]
    return [attention.leaf_vectors(T, X[r], Z[r]) for T, r in zip(forest, own, strict=True)]


def train(window: np.ndarray, T: int, psi: int, K_max: int, I_max: int, seed: int) -> Model:
    """Steps 2 and 3."""
    labels, mu = x_means(window, 1, K_max, I_max)  # step 2
    model = Model([], *standardiser(window))
    for k in range(len(mu)):  # step 3
        C_k, seed_k = window[labels == k], child_seed(seed, k)
        if len(C_k) < 2:  # c(1) = 0, so one row gives no score; the next cluster takes over
            continue
        Z = standardise(C_k, model.mean, model.deviation)
        IF_k = iforest(C_k, T, psi, seed_k)
        keys = tree_keys(IF_k, C_k, Z, seed_k)
        distances = [
            attention.key_distances(C_k[i], Z[i], IF_k, keys) for i in bandwidth_rows(len(Z))
        ]
        model.clusters.append(Cluster(mu[k], IF_k, keys, attention.bandwidth(np.array(distances))))
    return model


def score(x: np.ndarray, model: Model) -> float:
    """Step 4.2, for one instance."""
    C_k = model.clusters[nearest(x[None], np.array([C.mu for C in model.clusters]))[0]]
    h = np.array([path_length(x, T, acceptable_range=False) for T in C_k.forest])
    z = standardise(x, model.mean, model.deviation)
    distances = attention.key_distances(x, z, C_k.forest, C_k.keys)
    alpha = attention.attention_weights(distances, C_k.omega)
    h_hat = attention.nadaraya_watson(alpha, h)
    return float(anomaly_score(h_hat, C_k.forest[0][0].size))


def algorithm_x(
    S: np.ndarray,
    W: int,
    r: int,
    T: int,
    psi: int,
    R: int,
    K_max: int = 10,
    I_max: int = 20,
    seed: int = 0,
) -> Iterator[tuple[int, list[float]]]:
    """The listing's loop: each t, with the scores of the whole window that ends there."""
    refreshed = W  # step 1
    model = train(S[:W], T, psi, K_max, I_max, child_seed(seed, W))  # steps 2 and 3
    for t in range(W, len(S) + 1, r):  # step 4
        W_t = S[t - W : t]
        if t - refreshed >= R:  # step 4.1; the listing's "t mod R = 0" may never hold
            model, refreshed = train(W_t, T, psi, K_max, I_max, child_seed(seed, t)), t  # step 4.3
        yield t, [score(x, model) for x in W_t]  # steps 4.2 and 5
