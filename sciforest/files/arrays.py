"""Stage NumPy arrays, from memory or from .npy and .npz files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sciforest.files.file_table import FileTable

_CHUNK_CELLS = 2_000_000


def stage_numpy(table: FileTable, path: Path) -> None:
    """In an archive, `X` or the only array is the table, and `y` is one more column."""
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            columns = _columns(loaded)
        else:
            with loaded:
                columns = _archive_columns(loaded)
    except ValueError as error:
        raise ValueError(f"cannot read {table.name}: {error}") from error
    stage_columns(table, columns)


def stage_columns(table: FileTable, columns: Mapping[str, np.ndarray]) -> None:
    """Stage 1-D arrays of one length."""
    n_rows = len(next(iter(columns.values())))
    step = max(1, _CHUNK_CELLS // len(columns))
    select = ", ".join(
        f"CAST(c{i} AS VARCHAR) AS c{i}" if values.dtype.kind in "SU" else f"c{i}"
        for i, values in enumerate(columns.values())
    )
    for start in range(0, n_rows, step):
        chunk = {
            f"c{i}": _native(values[start : start + step])
            for i, values in enumerate(columns.values())
        }
        table.db.register("chunk", chunk)
        if start == 0:
            table.stage(f"SELECT {select} FROM chunk", list(columns))
        else:
            table.db.execute(f"INSERT INTO cells SELECT {select} FROM chunk")
        table.db.unregister("chunk")
    table.n_rows = n_rows


def _archive_columns(archive: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    names = list(archive)
    if len(names) == 1:
        return _columns(archive[names[0]])
    if "X" in names:
        columns = _columns(archive["X"])
        if "y" in names:
            columns["y"] = archive["y"].ravel()
    else:
        columns = dict(archive)
    if len({values.shape for values in columns.values()}) != 1 or any(
        values.ndim != 1 for values in columns.values()
    ):
        raise ValueError(
            f"it holds the arrays {', '.join(names)}, but needs one array, "
            "X and y, or columns of one length"
        )
    return columns


def _columns(array: np.ndarray) -> dict[str, np.ndarray]:
    if array.dtype.names and array.ndim == 1:
        return {name: array[name] for name in array.dtype.names}
    if array.ndim not in (1, 2) or array.size == 0:
        raise ValueError(f"an array of shape {array.shape} is not a table")
    return {f"column{i + 1}": values for i, values in enumerate(np.atleast_2d(array.T))}


def _native(values: np.ndarray) -> np.ndarray:
    """A copy in a type and byte order that DuckDB reads."""
    kind = values.dtype.kind
    if kind not in "biufMSU" or values.ndim != 1:
        raise ValueError(f"cannot read a column of {values.dtype} values")
    if kind == "f" and values.itemsize != 4:
        return np.array(values, np.float64)
    types = {"M": "datetime64[us]", "S": "U"}
    return np.array(values, types.get(kind, values.dtype.newbyteorder("=")))
