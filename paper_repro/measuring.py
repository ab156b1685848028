"""Sampling and summaries that several papers need."""

from collections.abc import Sequence

import numpy as np


def sample_rows(y: np.ndarray, most: int | None, seed: int) -> np.ndarray:
    """About `most` row numbers, in order, with anomalies in their true share but at least two."""
    if most is None or len(y) <= most:
        return np.arange(len(y))
    rng = np.random.default_rng(seed)
    classes = np.flatnonzero(y == 0), np.flatnonzero(y == 1)
    counts = [min(len(rows), max(2, round(most * len(rows) / len(y)))) for rows in classes]
    drawn = [rng.choice(rows, n, replace=False) for rows, n in zip(classes, counts, strict=True)]
    return np.sort(np.concatenate(drawn))


def mean_and_sd(values: Sequence[float]) -> str:
    """A lone value has no standard deviation."""
    mean = f"{np.mean(values):.3f}"
    return f"{mean} ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else mean
