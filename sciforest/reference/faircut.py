"""Cortes, "Revisiting randomized choices in isolation forests": the Fair-Cut Forest."""

import math

import numpy as np

from sciforest.reference.randomness import RandomStream
from sciforest.reference.sciforest import best_split, random_hyperplane
from sciforest.reference.tree import ExNode, InNode, Node, Tree, grow_forest, mean

RANGE_ROWS = 32  # fewer rows understate a node's extent, and new rows would often fall outside it


def pooled_average(n_l: int, sigma_l: float, n_r: int, sigma_r: float) -> float:
    """Each side counts by its rows, so cutting off a single row gains little."""
    n = n_l + n_r
    return n_l / n * sigma_l + n_r / n * sigma_r


def faircut_node(X: np.ndarray, q: int, stream: RandomStream) -> Node:
    """One random hyperplane, cut where the pooled gain is highest."""
    if len(X) <= 1:
        return ExNode(len(X))
    f = random_hyperplane(X, q, stream)
    Y = f(X)
    gain, f.p = best_split(Y, pooled_average)
    if gain == -math.inf:  # identical rows cannot be split
        return ExNode(len(X))
    v = float(Y.max() - Y.min()) * max(1, RANGE_ROWS / len(X))  # not in the paper
    return InNode(len(X), f, v, centre=[mean(X[:, j]) for j in f.Q])


def faircut(X: np.ndarray, t: int = 100, psi: int = 256, q: int = 2, seed: int = 0) -> list[Tree]:
    """Train a Fair-Cut Forest. Its trees grow until every row is alone."""
    return grow_forest(X, t, psi, lambda X, _, stream: faircut_node(X, q, stream), seed)
