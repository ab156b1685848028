"""How well scores rank known anomalies."""

import numpy as np


def ranking_metrics(
    y: np.ndarray, scores: np.ndarray, counts: np.ndarray | None = None
) -> tuple[float, float]:
    """AUC and average precision, as scikit-learn defines them. `y` is true for an anomaly.

    With `counts`, each entry stands for that many rows.
    """
    order = np.argsort(scores)
    y, scores = y[order], scores[order]
    counts = np.ones(len(y), np.int64) if counts is None else counts[order]
    normal, anomalous = (np.append(0, np.cumsum(counts * side)) for side in (~y, y))
    below, not_above = (np.searchsorted(scores, scores[y], side) for side in ("left", "right"))
    auc = np.average(normal[below] + normal[not_above], weights=counts[y]) / (2 * normal[-1])
    found = anomalous[-1] - anomalous[below]
    precision = found / (found + normal[-1] - normal[below])
    return float(auc), float(np.average(precision, weights=counts[y]))
