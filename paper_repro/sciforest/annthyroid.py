"""Table 2: the ten rows of annthyroid that each forest ranks highest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import zscore

from paper_repro.sciforest.published import TOP_TEN, Z_SCORES
from paper_repro.sciforest.trials import Trials, scores_of
from sciforest import datasets

Rankings = dict[str, list[np.ndarray]]  # by forest, then seed
_TEST_ROWS = 3428
_TSH = 1


def in_papers_order() -> tuple[np.ndarray, np.ndarray]:
    """The paper counts from 1, and puts UCI's test file before its training file."""
    X, y = datasets.load("annthyroid")
    return np.roll(X, _TEST_ROWS, axis=0), np.roll(y, _TEST_ROWS)


def top_ten(detector: Any, seeds: range) -> list[np.ndarray]:
    X, _ = in_papers_order()
    return [np.argsort(-scores_of(detector, X, seed), kind="stable")[:10] + 1 for seed in seeds]


def rank(trials: Trials) -> Rankings:
    panel = trials.panel()
    return {label: trials.context.step(top_ten, panel[label], trials.seeds) for label in TOP_TEN}


def listing(rankings: Rankings, label: str) -> Iterator[dict[str, Any]]:
    """Seed 0's rows, with the paper's asterisk on true anomalies."""
    X, y = in_papers_order()
    Z, names = zscore(X), datasets.feature_names("annthyroid")
    for theirs, ours in zip(TOP_TEN[label], rankings[label][0], strict=True):
        yield {
            "Row, paper": f"{theirs}{'*' * y[theirs - 1]}",
            "Row, here": f"{ours}{'*' * y[ours - 1]}",
        } | {name: f"{z:z.1f}" for name, z in zip(names, Z[ours - 1], strict=True)}


def summary(rankings: Rankings) -> Iterator[dict[str, Any]]:
    X, y = in_papers_order()
    Z = zscore(X)
    for label, printed in TOP_TEN.items():
        gap = max(abs(Z[row - 1] - Z_SCORES[row]).max() for row in printed)
        for source, tens in ("paper", [printed]), ("here", rankings[label]):
            rows = np.array(tens) - 1
            yield {
                "Forest": label if source == "paper" else None,
                "Source": source,
                "True anomalies": f"{y[rows].sum(axis=1).mean():.1f}",
                "With a z-score above 3 in TSH": f"{(Z[rows, _TSH] > 3).sum(axis=1).mean():.1f}",
                "In the paper's ten": f"{np.isin(tens, printed).sum(axis=1).mean():.1f}",
                "Largest error of a printed z-score": f"{gap:.2f}" if source == "paper" else None,
            }
