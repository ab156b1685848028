"""The public sets that stand for the paper's eight."""

from functools import cache

import numpy as np

from paper_repro.measuring import sample_rows
from sciforest import datasets

Rows = np.ndarray | dict[str, np.ndarray]  # SA and SF come as named columns, some of them text

NAMES = {
    "HTTP": "http",
    "SMTP": "smtp",
    "SA": "SA",
    "SF": "SF",
    "Forest Cover": "cover",
    "Glass": "glass",
    "WDBC": "wbc",
    "Cardiotocography": "cardio",
}
SORTED_BY_LABEL = ("SA", "Glass", "WDBC", "Cardiotocography")


def take(X: Rows, rows: np.ndarray) -> Rows:
    return {name: column[rows] for name, column in X.items()} if isinstance(X, dict) else X[rows]


@cache
def load(name: str, most_rows: int | None) -> tuple[Rows, np.ndarray]:
    X, y = datasets.load_kdd_subset(name) if name in ("SA", "SF") else datasets.load(NAMES[name])
    rows = sample_rows(y, most_rows, seed=0)
    return take(X, rows), y[rows]
