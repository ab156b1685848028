"""Load the public tabular data sets by name."""

from io import BytesIO
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from sciforest.datasets import wdbc
from sciforest.datasets.catalogue import Entry, entries
from sciforest.datasets.fetch import fetch

DERMATOLOGY_ANOMALY_CLASS = 6


def names() -> list[str]:
    """Return the names that :func:`load` accepts, in alphabetical order."""
    return sorted([*entries(), wdbc.NAME])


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
    X, y = wdbc.load() if entry is None else _read(entry)
    return np.ascontiguousarray(X, dtype=np.float64), y.ravel().astype(np.int64)


def feature_names(name: str) -> list[str]:
    """Return a name for each column of a data set: the real one if known, else x0, x1, ..."""
    entry = _entry(name)
    if entry is None:
        return wdbc.feature_names()
    return list(entry.features) or [f"x{j}" for j in range(entry.columns)]


def credit(name: str) -> str:
    """Return whom to credit for a data set."""
    entry = _entry(name)
    return wdbc.CREDIT if entry is None else entry.credit


def _entry(name: str) -> Entry | None:
    """Return the catalogue's entry, or None for the set that has no file."""
    key = str(name).lower()
    if key not in names():
        raise ValueError(f"there is no data set {name!r}; choose from {', '.join(names())}")
    return entries().get(key)


def _read(entry: Entry) -> tuple[np.ndarray, np.ndarray]:
    X, y = _READERS[PurePath(entry.file).suffix](BytesIO(fetch(entry)))
    return np.delete(X, list(entry.dropped), axis=1), y


def _read_npz(file: BytesIO) -> tuple[np.ndarray, np.ndarray]:
    with np.load(file) as arrays:
        return arrays["X"], arrays["y"]


def _read_mat(file: BytesIO) -> tuple[np.ndarray, np.ndarray]:
    from scipy.io import loadmat

    arrays = loadmat(file)
    return arrays["X"], arrays["y"]


def _read_dermatology(file: BytesIO) -> tuple[np.ndarray, np.ndarray]:
    table = np.genfromtxt(file, delimiter=",", skip_header=1)
    X, disease = table[:, :-1], table[:, -1]
    # The median keeps all the paper's rows, and makes none unusual for want of an age.
    return np.where(np.isnan(X), np.nanmedian(X, axis=0), X), disease == DERMATOLOGY_ANOMALY_CLASS


_READERS = {".npz": _read_npz, ".mat": _read_mat, ".data": _read_dermatology}
