"""The numbers behind Figs. 1 to 4."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import rankdata

from paper_repro.sciforest import data
from paper_repro.sciforest.trials import Trials, scores_of
from sciforest import SCiForest, datasets
from sciforest.reference.sciforest import best_split
from sciforest.reference.tree import path_length

Row = dict[str, Any]
BIN_ROWS = 10_000
PROBES = {"A": (0.0, 0.0), "B": (5.0, 5.0), "C": (12.0, 12.0)}  # new rows for Fig. 4


def bursts() -> Iterator[Row]:
    """Fig. 1: http's attacks in each stretch of rows, and how many repeat the commonest one."""
    X, y = datasets.load("http")
    positions = np.flatnonzero(y)
    _, kinds = np.unique(X[positions], axis=0, return_inverse=True)
    identical = kinds.ravel() == np.bincount(kinds.ravel()).argmax()
    for start in range(0, len(y), BIN_ROWS):
        inside = positions // BIN_ROWS == start // BIN_ROWS
        yield {"first_row": start, "attacks": inside.sum(), "identical": identical[inside].sum()}


def anomaly_ranks(detector: Any, seeds: range) -> np.ndarray:
    """Seeds x anomalies. The highest score has rank 1, and rows that tie share their mean rank."""
    draws = ((seed, *data.four_kinds(seed)) for seed in seeds)
    return np.array([rankdata(-scores_of(detector, X, seed))[y > 0] for seed, X, y in draws])


def rankings(trials: Trials) -> Iterator[Row]:
    """Fig. 2. The paper says that ORCA and LOF need k = 15 to find the global cluster."""
    wider = {f"{label}, k = 15": trials.panel(k=15)[label] for label in ("ORCA", "LOF")}
    _, y = data.four_kinds(0)
    groups = y[y > 0]
    for label, detector in (trials.panel() | wider).items():
        ranks = trials.context.step(anomaly_ranks, detector, trials.seeds)
        found = (ranks <= len(groups)).sum(axis=1)
        yield {
            "Detector": label,
            "Anomalies in the top 38": f"{found.mean():.1f}",
            "Draws with all 38": (found == len(groups)).sum(),
        } | {
            name: f"{np.median(ranks[:, groups == group]):.0f}"
            for group, name in enumerate(data.GROUPS, start=1)
        }


def split_points(seeds: range) -> Iterator[Row]:
    """Fig. 3: where Sd_gain cuts each draw, and what lies beyond the cut."""
    for case in data.PROJECTIONS:
        for seed in seeds:
            values, y = data.projection(case, seed)
            gain, p = best_split(values)
            yield {
                "case": case,
                "seed": seed,
                "split": p,
                "gain": gain,
                "anomalies_beyond": y[values >= p].sum(),
                "normals_beyond": (1 - y)[values >= p].sum(),
            }


def acceptable_range() -> tuple[list[Row], list[Row]]:
    """Fig. 4: the first tree's root, and the mean path lengths of new rows in the whole forest."""
    forest = SCiForest(random_state=0).fit(data.one_cluster(0)[0])
    trees = [forest.tree(i) for i in range(forest.n_estimators)]
    root = trees[0][0]
    weights = {f"w{j}": w for j, w in sorted(zip(root.f.Q, root.f.weights, strict=True))}
    lengths = [
        {"New row": f"{name} ({x[0]:g}, {x[1]:g})"}
        | {
            heading: f"{np.mean([path_length(np.array(x), tree, ranged) for tree in trees]):.2f}"
            for heading, ranged in (("Without the range", False), ("With it", True))
        }
        for name, x in PROBES.items()
    ]
    return [weights | {"p": root.f.p, "v": root.v}], lengths
