"""Schölkopf and others' one-class SVM, and its eta variant. Row i of X has c[i] copies."""

import numpy as np

MAX_REFITS = 20


def k(x: np.ndarray, X: np.ndarray, gamma: float) -> np.ndarray:
    """The Gaussian kernel between x and each row."""
    return np.exp(-gamma * ((X - x) ** 2).sum(axis=1))


def solve(X: np.ndarray, c: np.ndarray, gamma: float, nu: float, eps: float = 1e-5) -> np.ndarray:
    """α / ρ, where α minimises Σ αᵢ αⱼ k(xᵢ, xⱼ) with 0 ≤ α ≤ c and Σ α = ν Σ c.

    Each step moves weight from the row with the highest f to the one with the lowest.
    """
    alpha = nu * c
    f = np.array([k(x, X, gamma) @ alpha for x in X])
    while True:
        i, j = np.where(alpha < c, f, np.inf).argmin(), np.where(alpha > 0, f, -np.inf).argmax()
        if f[j] - f[i] < eps:
            break
        k_i, k_j = k(X[i], X, gamma), k(X[j], X, gamma)
        step = min((f[j] - f[i]) / max(2 - 2 * k_i[j], 1e-12), c[i] - alpha[i], alpha[j])
        alpha[[i, j]] += step, -step
        f += step * (k_i - k_j)
    rho = (f[i] + f[j]) / 2  # a row between its bounds has f = ρ, and so lies between these two
    return alpha / rho


def score(x: np.ndarray, X: np.ndarray, weights: np.ndarray, gamma: float) -> float:
    """1 - f(x) / ρ, for the weights α / ρ."""
    return 1 - k(x, X, gamma) @ weights


def solve_eta(X: np.ndarray, c: np.ndarray, gamma: float, nu: float, beta: float) -> np.ndarray:
    """Refit without the share β of rows that score highest, until those stay the same."""
    eta = np.full(len(X), True)
    for _ in range(1 + MAX_REFITS):
        weights = np.zeros(len(X))
        weights[eta] = solve(X[eta], c[eta], gamma, nu)
        s = np.array([score(x, X, weights, gamma) for x in X])
        cut = np.sort(s.repeat(c.astype(int)))[-1 - int(beta * c.sum())]
        if np.array_equal(s <= cut, eta):
            break
        eta = s <= cut
    return weights
