"""Run each method on each data set."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import precision_recall_curve, roc_auc_score

from paper_repro import Context
from paper_repro.am_c_iforest import data, protocols
from paper_repro.am_c_iforest.published import SETS
from sciforest import AMCIForest, AMIForest, IForest, StreamingAMCIForest
from sciforest.detectors import LOF, OneClassSVM
from sciforest.study import Counts, interquartile_threshold

Run = dict[str, Any]
PUBLISHED, DEFAULT = "AM_C_IForest", "AMCIForest, default"
STREAMS = ("Stream, as published", "Stream, default")
QUICK_ROWS, QUICK_TREES = 600, 4


@dataclass
class Method:
    detector: Any
    n_runs: int
    protocol: Callable[..., np.ndarray] = protocols.batch


def methods() -> dict[str, Method]:
    """The columns of Tables 3 and 4, and this package's default."""
    return {
        "LOF": Method(LOF(), 1),
        "IForest": Method(IForest(), 10),
        "One-Class SVM": Method(OneClassSVM(), 3, protocols.fit_to_sample),
        "AM_IForest": Method(AMIForest.as_published(), 10),
        PUBLISHED: Method(AMCIForest.as_published(), 10),
        DEFAULT: Method(AMCIForest(), 10),
    }


def streams() -> dict[str, Method]:
    detectors = StreamingAMCIForest.as_published(), StreamingAMCIForest()
    return {
        label: Method(detector, 3, protocols.stream)
        for label, detector in zip(STREAMS, detectors, strict=True)
    }


def readings() -> dict[str, Method]:
    """The published method, with one change to what the paper leaves open."""
    published = AMCIForest.as_published
    return {
        "At most 2 clusters": Method(published(max_clusters=2), 1),
        "At most 30 clusters": Method(published(max_clusters=30), 1),
        "Clusters on standardised columns": Method(published(scale=True), 1),
        "Keys from the row's leaf": Method(published(keys="leaf"), 1),
        "Eq. 11 fitted to labels": Method(published(), 1, protocols.attention_from_labels),
        "Trained on normal rows only": Method(published(), 1, protocols.fit_to_normal_rows),
    }


def metrics(y: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    precision, recall, _ = precision_recall_curve(y, scores)
    counts = Counts.of(y, scores > interquartile_threshold(scores))
    some = recall > 0
    return {
        "roc": float(roc_auc_score(y, scores)),
        "pr": float(-np.diff(recall) @ precision[:-1]),  # average precision
        "precision": counts.precision,
        "recall": counts.recall,
        "f1": counts.f_score(),
        "best_f1": float(np.max(2 / (1 / precision[some] + 1 / recall[some]))),
    }


def _seeded(detector: Any, seed: int) -> Any:
    detector = clone(detector)
    if hasattr(detector, "random_state"):
        detector.set_params(random_state=seed)
    return detector


def measure(name: str, most_rows: int | None, method: Method, seed: int) -> Run:
    X, y = data.load(name, most_rows)
    protocol = method.protocol
    if protocol is protocols.stream and name in data.SORTED_BY_LABEL:
        protocol = protocols.shuffled_stream
    start = time.process_time()
    scores = protocol(_seeded(method.detector, seed), X, y, seed)
    seconds = time.process_time() - start
    judged = ~np.isnan(scores)
    return metrics(y[judged], scores[judged]) | {"seconds": seconds}


def row_limit(context: Context) -> int | None:
    return QUICK_ROWS if context.quick else None


def run_all(context: Context, chosen: dict[str, Method]) -> Iterator[Run]:
    for label, method in chosen.items():
        if context.quick and hasattr(method.detector, "n_estimators"):
            method.detector.set_params(n_estimators=QUICK_TREES)
        for name in SETS:
            for seed in range(1 if context.quick else method.n_runs):
                run = context.step(measure, name, row_limit(context), method, seed)
                yield {"set": name, "method": label, "seed": seed} | run


def clusters(name: str, most_rows: int | None, detector: AMCIForest) -> tuple[int, float]:
    """The number of clusters, and the share of anomalies that are in the majority in theirs."""
    X, y = data.load(name, most_rows)
    labels = _seeded(detector, 0).fit(X).cluster_of(X)
    anomalies, sizes = np.bincount(labels, y), np.bincount(labels)
    return len(sizes), float(anomalies[2 * anomalies > sizes].sum() / y.sum())
