"""Attention over a forest's trees: §4.2 of Murthy and Narayana's AM_C_IForest paper.

What the paper leaves open follows Utkin, Ageev and Konstantinov, "Improved Anomaly Detection by
Using the Attention-Based Isolation Forest". A row is x as the trees see it, and z once its
columns are standardised.
"""

import numpy as np

from sciforest.reference.tree import ExNode, Tree, path


def softmax(similarities: np.ndarray) -> np.ndarray:
    """Eqs. 5 and 10, along the last axis. It is Eq. 4 for the kernel exp(similarity)."""
    kernel = np.exp(similarities - similarities.max(axis=-1, keepdims=True))
    return kernel / kernel.sum(axis=-1, keepdims=True)


def nadaraya_watson(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Eq. 3. Weights of 1/T give Eq. 6, and α gives Eq. 7, without its stray 1/T."""
    return (weights * values).sum(axis=-1)


def leaf_number(x: np.ndarray, T: Tree) -> int:
    """Which leaf x reaches, counting from the left."""
    *_, leaf = path(x, T)
    return [id(node) for node in T if isinstance(node, ExNode)].index(id(leaf))


def leaf_vectors(T: Tree, X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """Eq. 8's v for each leaf: the mean of the tree's own training rows that reach it."""
    reached = np.array([leaf_number(x, T) for x in X])
    sizes = np.bincount(reached)
    return np.column_stack([np.bincount(reached, column) / sizes for column in Z.T])


def tree_key(leaves: np.ndarray) -> np.ndarray:
    """Eq. 8: the mean of a tree's leaf vectors."""
    return np.cumsum(leaves, axis=0)[-1] / len(leaves)


def key_distances(
    x: np.ndarray, z: np.ndarray, forest: list[Tree], keys: list[np.ndarray]
) -> np.ndarray:
    """‖z - key‖² per tree. A tree has one key, as in the paper, or else one for each leaf."""
    own = [k[leaf_number(x, T) if len(k) > 1 else 0] for T, k in zip(forest, keys, strict=True)]
    return np.cumsum((z - own) ** 2, axis=1)[:, -1]


def bandwidth(distances: np.ndarray) -> float:
    """ω: the upper median of some training rows' non-zero key distances."""
    positive = distances[distances > 1e-12]  # a repeated row misses its key only by rounding
    return float(np.sort(positive)[len(positive) // 2]) if len(positive) else 1.0


def attention_weights(
    distances: np.ndarray, omega: float, epsilon: float = 0.0, w: np.ndarray | float = 0.0
) -> np.ndarray:
    """α: the softmax of Eq. 10, mixed with fixed weights w by Huber's contamination model."""
    s = (distances.min(axis=-1, keepdims=True) - distances) / omega  # Eq. 9, plus a constant
    return (1 - epsilon) * softmax(s) + epsilon * w


def loss(f: np.ndarray, y: np.ndarray) -> float:
    """Eq. 11, for weighted path lengths f and their targets y."""
    return float(((f - y) ** 2).sum())
