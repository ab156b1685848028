"""Fit a forest on rows that stay on the workers."""

from typing import Any, TypeVar

import numpy as np

from sciforest.blend.blend import Blend
from sciforest.core.detector import Detector
from sciforest.dask.partitions import partitions, with_whole_rows, without_rows
from sciforest.dask.remote import RemoteSource
from sciforest.dask.survey import survey
from sciforest.data.frames import as_table
from sciforest.data.schema import Schema
from sciforest.forests.amciforest import AMCIForest
from sciforest.forests.methods import ForestMethod

Estimator = TypeVar("Estimator", bound=Detector)


def fit(model: Estimator, data: Any) -> Estimator:
    """Fit the model in place and return it, with the result of ``model.fit(data.compute())``.

    Only the trees' subsamples, a few thousand further rows and summaries reach this process.

    Parameters
    ----------
    model : SCiForest, IForest, FairCutForest, AMIForest, AMCIForest or the default Blend
    data : Dask array or frame
        It is read several times, so persist it if it is costly to compute.
    """
    _refuse_unbounded(model)
    data = with_whole_rows(data)
    header, parts = as_table(without_rows(data)), partitions(data)
    if isinstance(header.data, np.ndarray) and not np.isnan(data.shape[0]):
        lengths, schema = np.array(data.chunks[0]), Schema.fit(header)
    else:
        lengths, schema = survey(parts, header)
    model.check_size(int(lengths.sum()), header.n_columns)
    return model.fit(RemoteSource(parts, lengths, schema))


def _refuse_unbounded(model: Any) -> None:
    if not (isinstance(model, Detector) and isinstance(model, ForestMethod | Blend)):
        raise TypeError(
            f"{type(model).__name__} cannot be fitted on Dask data; use a forest, or fit it on "
            "a sample in memory and pass it to sciforest.dask.anomaly_score"
        )
    model.check_parameters()
    if model.backend == "python":
        raise ValueError(
            'backend="python" would fetch every row; backend="cython" grows the same forest'
        )
    if isinstance(model, Blend) and model.detectors is not None:
        raise ValueError("a Blend of listed detectors would fetch every row; use detectors=None")
    if isinstance(model, AMCIForest) and model.cluster_rows is None:
        raise ValueError("cluster_rows=None would fetch every row; give a number")
