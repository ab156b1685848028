"""kNN, ORCA, ODIN and LOF, for a row p and the training rows D. D leaves out p itself."""

import numpy as np

TIE = 1 + 1e-9  # distances within this ratio are equal: scaling a column must not break a tie


def d(p: np.ndarray, D: np.ndarray) -> np.ndarray:
    """The distance from p to each row."""
    return np.sqrt(((D - p) ** 2).sum(axis=1))


def knn(p: np.ndarray, D: np.ndarray, k: int) -> float:
    """Ramaswamy, Rastogi and Shim's Dᵏ(p). With fewer than k rows, it reaches the farthest."""
    return np.sort(d(p, D))[:k].max(initial=0)


def orca(p: np.ndarray, D: np.ndarray, k: int, c: float) -> float:
    """Bay and Schwabacher's mean distance to the k nearest. Rows under the cut-off c tie."""
    return max(c, np.sort(d(p, D))[:k].mean())


def cutoff(scores: np.ndarray, N: int) -> float:
    """ORCA's c: the highest score outside the top N."""
    return float(np.sort(scores)[:-N].max(initial=0))


def odin(p: np.ndarray, D: np.ndarray, k: int, r: np.ndarray, tie: float = TIE) -> float:
    """Minus p's in-degree, over k. r holds each row's k-distance: `knn` among distinct rows."""
    return -np.count_nonzero(d(p, D) <= tie * r) / k


def lrd(p: np.ndarray, D: np.ndarray, r_p: float, r: np.ndarray, tie: float = TIE) -> float:
    """The local reachability density. r_p is the k-distance of p, and r that of each row."""
    N = d(p, D) <= tie * r_p
    reach_dist = np.maximum(r[N], d(p, D[N]))
    return 1 / reach_dist.mean()


def lof(
    p: np.ndarray, D: np.ndarray, r_p: float, r: np.ndarray, lrds: np.ndarray, tie: float = TIE
) -> float:
    """The neighbours' mean density over that of p. `lrds` holds each row's `lrd`."""
    N = d(p, D) <= tie * r_p
    return lrds[N].mean() / lrd(p, D, r_p, r, tie)
