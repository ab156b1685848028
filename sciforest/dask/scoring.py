"""Scores and explanations as lazy collections."""

import copy
from typing import Any

import dask.array as da
import numpy as np

from sciforest.core.detector import Detector
from sciforest.dask.partitions import shared, with_whole_rows, without_rows
from sciforest.data.encoding import InfiniteCell


def anomaly_score(model: Detector, data: Any) -> Any:
    """Each row's score under the model as it is now, computed lazily, partition by partition.

    A Dask array gives an array. A frame gives a series with the frame's index.
    """
    return _lazily(model, "anomaly_score", data)


def explain(model: Detector, data: Any) -> Any:
    """Rows x columns: each column's share of the blame, in training order, computed lazily.

    A Dask array gives an array. A frame gives a frame with the same index.
    """
    return _lazily(model, "explain", data)


def _lazily(model: Detector, method: str, data: Any) -> Any:
    if not (isinstance(model, Detector) and hasattr(model, method)):
        raise TypeError(f"sciforest.dask.{method} does not support {type(model).__name__}")
    data = with_whole_rows(data)
    model = copy.copy(model)
    model.n_jobs = None  # Dask already runs a partition on each thread.
    # Wrong columns and unfitted models fail here, not when the result is computed.
    if not isinstance(data, da.Array):
        meta = _on_frame(without_rows(data), model, method, columns := list(data.columns))
        return data.map_partitions(_on_frame, shared(model), method, shared(columns), meta=meta)
    meta = getattr(model, method)(without_rows(data))
    first_rows = np.cumsum([0, *data.chunks[0][:-1]])
    places = [
        (int(first), "") if first == first else (0, f" of chunk {i}")
        for i, first in enumerate(first_rows)
    ]
    return data.map_blocks(
        _on_block,
        shared(model),
        method,
        shared(places),
        drop_axis=[1] if meta.ndim == 1 else [],
        meta=meta,
    )


def _on_block(
    block: np.ndarray,
    model: Detector,
    method: str,
    places: list[tuple[int, str]],
    block_id: tuple[int, ...] = (0,),
) -> np.ndarray:
    try:
        return getattr(model, method)(block)
    except InfiniteCell as error:
        first_row, chunk = places[block_id[0]]
        raise InfiniteCell(f"{first_row + int(error.row)}{chunk}", error.cell) from None


def _on_frame(
    part: Any,
    model: Detector,
    method: str,
    own: list[Any],
    partition_info: dict[str, Any] | None = None,
) -> Any:
    import pandas as pd

    # Dask may move a filter ahead of `set_index`, where the index is still a column.
    part = part[own] if len(part.columns) > len(own) else part
    try:
        values = getattr(model, method)(part)
    except InfiniteCell as error:
        assert partition_info
        where = f"of partition {partition_info['number']} (index {part.index[error.row]})"
        raise InfiniteCell(f"{error.row} {where}", error.cell) from None
    if values.ndim == 1:
        return pd.Series(values, part.index, name=method)
    key_of = {str(key): key for key in part.columns}
    columns = [key_of[name] for name in getattr(model, "feature_names_in_", key_of)]
    return pd.DataFrame(values, part.index, columns)
