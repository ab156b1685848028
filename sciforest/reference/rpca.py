"""Kwitt and Hofmann's robust principal components."""

import numpy as np

TRIMMED = 0.025
FLAT = 1e-9  # a variance below this share of the largest is rounding


def moments(X: np.ndarray, standard: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, each column's unit, and the covariance S in those units."""
    mu, sigma = X.mean(axis=0), X.std(axis=0)
    unit = np.where(standard & (sigma > np.maximum(1e-12 * abs(mu), 1e-100)), sigma, 1)
    Z = (X - mu) / unit
    return mu, unit, Z.T @ Z / len(X)


def trim(X: np.ndarray) -> np.ndarray:
    """Which rows stay when the 2.5% with the largest Mahalanobis distance go. Ties stay."""
    mu, unit, S = moments(X, standard=True)
    ridge = FLAT * max(abs(S).sum(axis=0).max(), 1)  # an exact relation makes S singular
    inverse = np.linalg.inv(S + ridge * np.eye(len(S)))
    d2 = np.array([z @ inverse @ z for z in (X - mu) / unit])
    return d2 <= np.sort(d2)[-1 - int(TRIMMED * len(X))]


def components(X: np.ndarray, which: str, standard: bool) -> tuple[np.ndarray, np.ndarray, int]:
    """The mean, the chosen axes eᵢ / √λᵢ as columns, and q, how many of them have variance."""
    mu, unit, S = moments(X, standard)
    lam, e = np.linalg.eigh(S)  # smallest first
    larger = lam.sum() - lam.cumsum()  # the variance in the components above each one
    chosen = {
        "all": np.full(len(lam), True),
        "major": (larger < lam.sum() / 2) | (np.arange(len(lam)) == len(lam) - 1),
        "minor": (lam < lam.mean() / 5) | (np.arange(len(lam)) == 0),
    }[which]
    floor = FLAT * lam[-1] if lam[-1] > 1e-100 else 1
    axes = e / np.sqrt(np.maximum(lam, floor)) / unit[:, None]
    return mu, axes[:, chosen], max(1, int((lam[chosen] > floor).sum()))


def rpca(x: np.ndarray, mu: np.ndarray, axes: np.ndarray) -> float:
    """Σ zᵢ² / λᵢ. `RPCA` scales the axes so that this comes out over the χ² quantile."""
    return (((x - mu) @ axes).clip(-1e100, 1e100) ** 2).sum()
