"""A Dask collection as blocks of whole rows, and work that sums them up on the workers."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle
import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed

from sciforest.backends.threads import pieces

_FAN_IN = 8


def with_whole_rows(data: Any) -> Any:
    """A frame as it is, or an array with its column chunks joined."""
    if isinstance(data, da.Array):
        if data.ndim != 2:
            raise ValueError(
                f"expected rows x columns, got shape {data.shape}; "
                "pass data[:, None] for a single column"
            )
        if np.isnan(data.shape[1]):
            raise ValueError("the number of columns is unknown; call data.compute_chunk_sizes()")
        return data.rechunk({1: -1}) if data.numblocks[1] > 1 else data
    if not (dask.is_dask_collection(data) and hasattr(data, "columns") and data.ndim == 2):
        advice = (
            "pass data.to_frame() for a single column"
            if dask.is_dask_collection(data)
            else "give data in memory to the model's own methods"
        )
        raise TypeError(f"expected a Dask array or frame, got {type(data).__name__}; {advice}")
    return data


def without_rows(data: Any) -> Any:
    """An array or pandas frame with the same columns."""
    return np.empty((0, data.shape[1]), data.dtype) if isinstance(data, da.Array) else data._meta


def partitions(data: Any) -> list[Delayed]:
    parts = data.to_delayed()
    return list(parts.ravel() if isinstance(data, da.Array) else parts)


def shared(value: Any) -> Delayed:
    """A copy of the value as it is now, in one task, so that each worker fetches it once.

    Unlike scattered data, a task is run again if the workers that hold its result die.
    """
    return dask.delayed(pickle.loads, pure=True)(cloudpickle.dumps(value))


def merged(results: Sequence[Delayed], merge: Callable[..., Any]) -> Delayed:
    """Merge neighbours on the workers, in order, so that only one result reaches the caller."""
    while len(results) > 1:
        results = [dask.delayed(merge)(*results[some]) for some in pieces(len(results), _FAN_IN)]
    return results[0]
