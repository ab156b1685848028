"""Liu, Ting and Zhou, "Isolation Forest": the baseline that SCiForest extends."""

import math

import numpy as np

from sciforest.reference.randomness import RandomStream
from sciforest.reference.tree import (
    ExNode,
    Hyperplane,
    InNode,
    Node,
    Tree,
    grow_forest,
    mean,
    varying_attributes,
)


def height_limit(psi: int) -> int:
    """⌈log₂ ψ⌉, about the mean height of a tree: anomalies leave it earlier."""
    return math.ceil(math.log2(psi))


def iforest_node(X: np.ndarray, height: int, limit: int, stream: RandomStream) -> Node:
    """Split a random attribute at a random point between its extremes."""
    if height >= limit or len(X) <= 1:
        return ExNode(len(X))
    Q = varying_attributes(X, 1, stream)
    if not Q:
        return ExNode(len(X))
    low, high = float(X[:, Q].min()), float(X[:, Q].max())
    p = low + stream.uniform() * (high - low)
    if not low < p <= high:  # rounding must not leave a side empty
        p = high
    return InNode(len(X), Hyperplane(Q, [1.0], p), v=high - low, centre=[mean(X[:, Q])])


def iforest(X: np.ndarray, t: int = 100, psi: int = 256, seed: int = 0) -> list[Tree]:
    """Train an iForest. Score it with `acceptable_range=False` for the paper's path lengths."""
    limit = height_limit(min(psi, len(X)))
    return grow_forest(X, t, psi, lambda X, e, stream: iforest_node(X, e, limit, stream), seed)
