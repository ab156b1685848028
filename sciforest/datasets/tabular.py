"""Load the public tabular data sets by name."""

from io import BytesIO

import numpy as np
from numpy.typing import NDArray

from sciforest.datasets.catalogue import Entry, entries, fetch

DERMATOLOGY_ANOMALY_CLASS = 6
WDBC_CREDIT = (
    "UCI Breast Cancer Wisconsin diagnostic (Wolberg, Street and Mangasarian 1995), "
    "as shipped with scikit-learn; rows chosen as in ODDS (Rayana 2016)"
)
# The malignant rows that the ODDS benchmark keeps. It has row 41 twice; here it appears once.
WDBC_MALIGNANT_ROWS = (
    0, 9, 22, 26, 28, 30, 41, 91, 105, 108, 162, 182, 214, 236, 239, 369, 414, 468, 501, 536,
)  # fmt: skip


def names() -> list[str]:
    """Return the names that :func:`load` accepts, in alphabetical order."""
    return sorted([*entries(), "wdbc"])


def load(name: str) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Load a public data set.

    The file is read from ``$SCIFOREST_DATA/tabular`` or the user's cache, or else downloaded to
    that cache, and is checked against its SHA-256. ``"wdbc"`` needs no file.

    Parameters
    ----------
    name : str
        One of :func:`names`, in any letter case.

    Returns
    -------
    X : ndarray of shape (rows, columns)
        The features, in the published row order, with no missing value.
    y : ndarray of shape (rows,)
        1 for an anomaly, 0 for a normal row.

    Raises
    ------
    ValueError
        If no data set has that name.
    OSError
        If the file is absent and cannot be downloaded, or is not the published file.

    Examples
    --------
    >>> from sciforest import datasets
    >>> X, y = datasets.load("wdbc")
    >>> X.shape, int(y.sum())
    ((377, 30), 20)
    """
    entry = _entry(name)
    X, y = _wdbc()[:2] if entry is None else _read(entry)
    return np.ascontiguousarray(X, dtype=np.float64), y.ravel().astype(np.int64)


def feature_names(name: str) -> list[str]:
    """Return a name for each column of a data set: the real one if known, else x0, x1, ..."""
    entry = _entry(name)
    if entry is None:
        return [column.replace(" ", "_") for column in _wdbc()[2]]
    return list(entry.features) or [f"x{j}" for j in range(entry.columns)]


def credit(name: str) -> str:
    """Return whom to credit for a data set."""
    entry = _entry(name)
    return WDBC_CREDIT if entry is None else entry.credit


def _entry(name: str) -> Entry | None:
    """Return the catalogue's entry, or None for the set that has no file."""
    key = str(name).lower()
    if key not in names():
        raise ValueError(f"there is no data set {name!r}; choose from {', '.join(names())}")
    return entries().get(key)


def _wdbc() -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Every benign row of scikit-learn's breast-cancer data and a few others; labels; names."""
    from sklearn.datasets import load_breast_cancer

    whole = load_breast_cancer()
    kept = np.union1d(np.flatnonzero(whole.target), WDBC_MALIGNANT_ROWS)
    return whole.data[kept], 1 - whole.target[kept], whole.feature_names.tolist()


def _read(entry: Entry) -> tuple[np.ndarray, np.ndarray]:
    file = BytesIO(fetch(entry))
    if entry.file.endswith(".npz"):
        arrays = np.load(file)
    elif entry.file.endswith(".mat"):
        from scipy.io import loadmat

        arrays = loadmat(file)
    else:
        arrays = _read_dermatology(file)
    return np.delete(arrays["X"], list(entry.dropped), axis=1), arrays["y"]


def _read_dermatology(file: BytesIO) -> dict[str, np.ndarray]:
    table = np.genfromtxt(file, delimiter=",", skip_header=1)
    X, disease = table[:, :-1], table[:, -1]
    # The median keeps all the paper's rows, and makes none unusual for want of an age.
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    return {"X": X, "y": disease == DERMATOLOGY_ANOMALY_CLASS}
