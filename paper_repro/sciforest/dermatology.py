"""Why dermatology, prepared as the paper says, falls short of the paper's AUC."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from paper_repro.measuring import mean_and_sd
from paper_repro.sciforest.baselines import Isotree
from paper_repro.sciforest.data import Labelled
from paper_repro.sciforest.published import AUC
from paper_repro.sciforest.trials import Trials
from sciforest import IForest, datasets

_HISTORY, _AGE, _DISEASE = 10, 33, 34  # columns of the file
CHANGES = (
    "Drop age",
    "Drop the rows with no age",
    "Add family history, shuffled",
    *(f"Class {disease} as the anomaly" for disease in range(1, 6)),
)


def prepared(path: Path, change: str, seed: int) -> Labelled:
    """The package's dermatology with one change, which may need a column that it leaves out."""
    X, y = datasets.load("dermatology")
    raw = np.genfromtxt(path, delimiter=",", skip_header=1)
    aged = ~np.isnan(raw[:, _AGE])
    shuffled = np.random.default_rng(seed).permutation(raw[:, _HISTORY])
    return {
        "None": (X, y),
        "Add family history": (np.insert(X, _HISTORY, raw[:, _HISTORY], axis=1), y),
        "Add family history, shuffled": (np.insert(X, _HISTORY, shuffled, axis=1), y),
        "Drop age": (X[:, :-1], y),
        "Drop the rows with no age": (X[aged], y[aged]),
        **{f"Class {k} as the anomaly": (X, 1 * (raw[:, _DISEASE] == k)) for k in range(1, 6)},
    }[change]


def family_history(trials: Trials, path: Path) -> Iterator[dict[str, Any]]:
    detectors = {"SCiForest": trials.forest(), "iForest": trials.forest(IForest)}
    if not trials.context.quick:
        detectors[f"isotree {version('isotree')}, as SCiForest"] = Isotree()
    for label, detector in detectors.items():
        without, with_it = (
            mean_and_sd(trials.aucs(partial(prepared, path, change), detector))
            for change in ("None", "Add family history")
        )
        yield {
            "Detector": label,
            "Paper": AUC["dermatology"].get(label),
            "Without family history": without,
            "With it": with_it,
        }


def other_changes(trials: Trials, path: Path) -> Iterator[dict[str, Any]]:
    for change in CHANGES:
        aucs = trials.aucs(partial(prepared, path, change), trials.forest())
        yield {"Change": change, "SCiForest": mean_and_sd(aucs)}
