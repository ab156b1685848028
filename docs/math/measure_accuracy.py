"""Print the AUCs that sciforest.md quotes: mean ± standard deviation over ten seeds."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import isotree
import numpy as np
from sklearn.metrics import roc_auc_score

from sciforest import IForest, SCiForest, datasets
from sciforest.datasets.catalogue import entries

SETS = ["http", "annthyroid", "dermatology", "satellite", "pima", "breastw", "ionosphere"]


def scores(Forest, X, seed, **parameters):
    return Forest(random_state=seed, **parameters).fit(X).anomaly_score(X)


def isotree_scores(X, seed):
    forest = isotree.IsolationForest(
        ndim=2,
        ntry=10,
        prob_pick_avg_gain=1,
        coefs="uniform",
        max_depth=None,
        penalize_range=True,
        sample_size=256,
        ntrees=100,
        missing_action="fail",
        nthreads=1,
        # isotree seeds tree i with random_seed + i, so close seeds would share most trees.
        random_seed=1000 * seed,
    )
    return forest.fit(X).predict(X)


def report(title, samples, detectors):
    """Print one line. `samples` holds an (X, y) for each seed."""
    cells = []
    for name, detector in detectors.items():
        aucs = [roc_auc_score(y, detector(X, seed)) for seed, (X, y) in enumerate(samples)]
        cells.append(f"{name} {np.mean(aucs):.3f} ± {np.std(aucs, ddof=1):.3f}")
    print(title, *cells, sep=" | ", flush=True)


def main():
    forests = {"SCiForest": partial(scores, SCiForest), "IForest": partial(scores, IForest)}
    for name in SETS:
        report(name, [datasets.load(name)] * 10, forests)
    report("Mulcross", [datasets.make_mulcross(random_state=seed) for seed in range(10)], forests)

    detectors = {
        **forests,
        **{f"q = {q}": partial(scores, SCiForest, n_attributes=q) for q in (1, 5, 20)},
        "isotree": isotree_scores,
    }
    report("without family history", [datasets.load("dermatology")] * 10, detectors)
    with patch.dict(entries(), dermatology=replace(entries()["dermatology"], dropped=())):
        report("with family history", [datasets.load("dermatology")] * 10, detectors)


if __name__ == "__main__":
    main()
