"""AUC as one thing varies: q (Fig. 5), contamination (Fig. 6), distance (Fig. 7) and τ (§5)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from paper_repro.sciforest import data
from paper_repro.sciforest.published import SETS, TAU_VARIANCE
from paper_repro.sciforest.trials import Trials

Row = dict[str, Any]
ATTRIBUTES = {"dermatology": (1, 2, 3, 5, 10, 20, 33), "annthyroid": (1, 2, 3, 4, 6)}
CONTAMINATIONS = (2**-12, 0.005, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
DISTANCE_FACTORS = (0.5, 0.7, 0.9, 1.0, 1.1, 1.25, 1.5, 2.0)
TAUS = (1, 5, 10, 20, 30)
TAU_ROWS, TAU_RUNS = 20_000, 3


def _point(panel: Any, x: float, detector: str, aucs: list[float]) -> Row:
    sd = np.std(aucs, ddof=1)
    return {"panel": panel, "x": x, "detector": detector, "auc": np.mean(aucs), "sd": sd}


def attributes(trials: Trials) -> Iterator[Row]:
    for name, counts in ATTRIBUTES.items():
        for q in counts:
            aucs = trials.aucs(partial(data.benchmark, name), trials.forest(n_attributes=q))
            yield _point(name, q, "SCiForest", aucs)


def contamination(trials: Trials) -> Iterator[Row]:
    for n_clusters in 1, 10:
        for a in CONTAMINATIONS:
            source = partial(data.contaminated, n_clusters, a)
            for label, detector in trials.panel().items():
                yield _point(n_clusters, a, label, trials.aucs(source, detector))


def distance(trials: Trials) -> Iterator[Row]:
    for kind in "clustered", "scattered":
        for factor in DISTANCE_FACTORS:
            source = partial(data.local_anomalies, kind, factor)
            for label, detector in trials.panel(k=15).items():
                yield _point(kind, factor, label, trials.aucs(source, detector))


def hyperplanes(trials: Trials) -> Iterator[Row]:
    """The variance is that of single runs, so it includes the noise from the seed."""
    heading, variances = "Variance, τ ≥ 5", []
    for name in SETS:
        aucs = {
            tau: trials.aucs(
                partial(data.benchmark, name),
                trials.forest(n_hyperplanes=tau),
                count=TAU_RUNS,
                most_rows=TAU_ROWS,
            )
            for tau in TAUS
        }
        variances.append(np.var([own for tau, own in aucs.items() if tau >= 5], ddof=1))
        means = {f"τ = {tau}": f"{np.mean(own):.3f}" for tau, own in aucs.items()}
        yield {"Data set": name} | means | {heading: f"{variances[-1]:.5f}"}
    yield {"Data set": "Mean, here", heading: f"{np.mean(variances):.5f}"}
    yield {"Data set": "Mean, paper", heading: f"{TAU_VARIANCE:.5f}"}
