"""Liu, Ting and Zhou, "On Detecting Clustered Anomalies using SCiForest": choosing a split."""

import math
from collections.abc import Callable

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

SMALLEST_SIGMA = 1e-150  # squared differences below this underflow, and σ would come out as 0


def sigma(values: np.ndarray) -> float:
    """The population standard deviation."""
    return math.sqrt(mean((values - mean(values)) ** 2))


def random_hyperplane(X: np.ndarray, q: int, stream: RandomStream) -> Hyperplane:
    """Eq. 2, before p is known."""
    Q = varying_attributes(X, q, stream)
    c = [2 * stream.uniform() - 1 for _ in Q]
    weights = [c_j / max(sigma(X[:, j]), SMALLEST_SIGMA) for j, c_j in zip(Q, c, strict=True)]
    return Hyperplane(Q, weights)


def sd_gain(Y_l: np.ndarray, Y_r: np.ndarray) -> float:
    """Eq. 3, by its definition. `best_split` finds its maximum without repeating the sums."""
    Y = np.concatenate([Y_l, Y_r])
    return (sigma(Y) - (sigma(Y_l) + sigma(Y_r)) / 2) / sigma(Y)


def running_sigma(Y: list[float]) -> list[float]:
    """σ(Y[:1]), σ(Y[:2]), ..., σ(Y), by the one-pass method that §4.2 cites (Welford's)."""
    sigmas = []
    centre = squares = 0.0
    for count, y in enumerate(Y, start=1):
        share = 1 / count
        step = y - centre
        centre += step * share
        squares += step * (y - centre)
        sigmas.append(math.sqrt(squares * share))
    return sigmas


def plain_average(n_l: int, sigma_l: float, n_r: int, sigma_r: float) -> float:
    """Eq. 3's avg: both sides count the same, however few rows they hold."""
    return (sigma_l + sigma_r) / 2


def best_split(
    projection: np.ndarray, avg: Callable[[int, float, int, float], float] = plain_average
) -> tuple[float, float]:
    """The highest Sd_gain (Eq. 3) and its split point p. Of equal cuts, the lowest wins."""
    Y = sorted(projection.tolist())
    sigma_l = running_sigma(Y)  # sigma_l[i] = σ(Y[: i + 1])
    sigma_r = running_sigma(Y[::-1])[::-1]  # sigma_r[i] = σ(Y[i:])
    sigma_Y = sigma_l[-1]
    if sigma_Y == 0:
        return -math.inf, 0.0
    cuts = [i for i in range(1, len(Y)) if Y[i - 1] < Y[i]]
    average = {i: avg(i, sigma_l[i - 1], len(Y) - i, sigma_r[i]) for i in cuts}
    i = min(cuts, key=lambda cut: average[cut])
    midpoint = (Y[i - 1] + Y[i]) / 2
    p = midpoint if Y[i - 1] < midpoint else Y[i]  # y_l < p <= y_r, even after rounding
    return (sigma_Y - average[i]) / sigma_Y, p


def sciforest_node(X: np.ndarray, q: int, tau: int, stream: RandomStream) -> Node:
    """Algorithm 1 at one node. `grow_tree` divides the rows and recurses (lines 5, 6, 8, 9)."""
    if len(X) <= 2:  # line 1
        return ExNode(len(X))  # line 2
    best_gain, best = -math.inf, None
    for _ in range(tau):  # line 4; of equal hyperplanes, the first wins
        f = random_hyperplane(X, q, stream)
        if not f.Q:
            break
        Y = f(X)
        gain, f.p = best_split(Y)
        if gain > best_gain:
            v = float(Y.max() - Y.min())  # line 7, over all of X': as printed it is negative
            centre = [mean(X[:, j]) for j in f.Q]
            best_gain, best = gain, InNode(len(X), f, v, centre)  # lines 10 to 12
    return best or ExNode(len(X))  # identical rows cannot be split


def sciforest(
    X: np.ndarray, t: int = 100, psi: int = 256, q: int = 2, tau: int = 10, seed: int = 0
) -> list[Tree]:
    """Train a SCiForest, with the defaults of §5. Its trees have no height limit."""
    return grow_forest(X, t, psi, lambda X, _, stream: sciforest_node(X, q, tau, stream), seed)
