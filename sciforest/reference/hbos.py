"""Goldstein and Dengel's histogram-based outlier score, with k bins for each column v."""

import numpy as np

NARROWEST = 1e-100  # a constant column has no width to divide by


def static_edges(v: np.ndarray, k: int) -> np.ndarray:
    """Bins of equal width."""
    return np.append(v.min() + np.ptp(v) * np.arange(k) / k, v.max())


def dynamic_edges(v: np.ndarray, k: int) -> np.ndarray:
    """Equal values share a bin, that of their middle rank, and bins meet halfway between values."""
    values, counts = np.unique(v, return_counts=True)
    cuts = np.flatnonzero(np.diff((counts.cumsum() - counts / 2) * k // len(v)))
    below, above = values[cuts], values[cuts + 1]
    halfway = np.maximum((below + above) / 2, np.nextafter(below, above))
    return np.r_[np.full(k - len(cuts), v.min()), halfway, v.max()]  # spare bins have no width


def in_bins(length: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A length, in static bin widths."""
    return length * (len(edges) - 1) / max(np.ptp(edges), NARROWEST)


def histogram(v: np.ndarray, edges: np.ndarray, static: bool) -> tuple[np.ndarray, float]:
    """ln(1 / hist) in each bin, and just outside them. An empty bin holds half a row."""
    counts = np.bincount(np.digitize(v, edges[1:-1]), minlength=len(edges) - 1)
    widths = 1 if static else in_bins(np.diff(edges), edges).clip(NARROWEST)
    hist = np.where(counts > 0, counts / widths, 0.5)
    return np.log(hist.max() / hist), np.log(hist.max() / min(hist.min(), 0.5))


def hbos(p: np.ndarray, edges: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> float:
    """Σ ln(1 / histᵢ(p)), from each column's edges and `histogram`."""
    total = 0.0
    for i, e in enumerate(edges):
        if (gap := max(e[0] - p[i], p[i] - e[-1])) > 0:
            total += outside[i] + 2 * np.log1p(in_bins(gap, e))
        else:
            total += inside[i, np.digitize(p[i], e[1:-1])]
    return total
