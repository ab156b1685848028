"""An anomaly-detection set made from the breast-cancer data that scikit-learn ships."""

import numpy as np

NAME = "wdbc"
CREDIT = (
    "UCI Breast Cancer Wisconsin diagnostic (Wolberg, Street and Mangasarian 1995), "
    "as shipped with scikit-learn; rows chosen as in ODDS (Rayana 2016)"
)
# The malignant rows that the ODDS benchmark keeps. It has row 41 twice; here it appears once.
MALIGNANT_ROWS = (
    0, 9, 22, 26, 28, 30, 41, 91, 105, 108, 162, 182, 214, 236, 239, 369, 414, 468, 501, 536,
)  # fmt: skip


def load() -> tuple[np.ndarray, np.ndarray]:
    """Return every benign row and a few malignant ones, in their original units and order."""
    from sklearn.datasets import load_breast_cancer

    X, benign = load_breast_cancer(return_X_y=True)
    kept = np.union1d(np.flatnonzero(benign), MALIGNANT_ROWS)
    return X[kept], 1 - benign[kept]


def feature_names() -> list[str]:
    """Return the measurements' names."""
    from sklearn.datasets import load_breast_cancer

    return [name.replace(" ", "_") for name in load_breast_cancer().feature_names.tolist()]
