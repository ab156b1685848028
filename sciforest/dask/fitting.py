"""Fit a forest on rows that stay on the workers."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import dask
import numpy as np

from sciforest.blend.blend import Blend
from sciforest.core.detector import Detector
from sciforest.core.encoding import Encoder, InfiniteCell, extremes
from sciforest.core.schema import SAMPLE_ROWS, Schema, fit_clock
from sciforest.core.tables import Table, as_table, spread_rows
from sciforest.dask.partitions import merged, partitions, with_whole_rows, without_rows
from sciforest.dask.quantile import cut
from sciforest.dask.remote import RemoteTable
from sciforest.dask.survey import survey
from sciforest.forests.amciforest import AMCIForest
from sciforest.forests.base import PathDetector

Model = TypeVar("Model", bound=Detector)
_Extremes = tuple[np.ndarray, np.ndarray] | InfiniteCell


def fit(model: Model, data: Any) -> Model:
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
    model._check_size(replace(header, n_rows=int(lengths.sum())))
    table = RemoteTable(parts, lengths, schema)

    # On a copy, so that a failed or interrupted refit leaves the old model whole.
    fitted = copy.copy(model)
    fitted.encoder_ = _fit_encoder(table, schema)
    fitted._fit(table)
    sample_scores = fitted._fence_scores(table)
    if fitted._automatic:
        fitted.threshold_ = fitted._threshold(sample_scores)
    else:
        scores = table.each(partial(fitted._in_chunks, work=fitted._score))
        fitted.threshold_ = cut(scores, table.n_rows, float(fitted.contamination))
    model.__dict__ = fitted.__dict__
    return model


def _refuse_unbounded(model: Any) -> None:
    if not isinstance(model, PathDetector | Blend):
        raise TypeError(
            f"{type(model).__name__} cannot be fitted on Dask data; use a forest, or fit it on "
            "a sample in memory and pass it to sciforest.dask.anomaly_score"
        )
    model._check_parameters()
    if model.backend == "python":
        raise ValueError(
            'backend="python" would fetch every row; backend="cython" grows the same forest'
        )
    if isinstance(model, Blend) and model.detectors is not None:
        raise ValueError("a Blend of listed detectors would fetch every row; use detectors=None")
    if isinstance(model, AMCIForest) and model.cluster_rows is None:
        raise ValueError("cluster_rows=None would fetch every row; give a number")


def _fit_encoder(table: RemoteTable, schema: Schema) -> Encoder:
    kept, rows = table.holding(spread_rows(table.n_rows, SAMPLE_ROWS))
    sample = kept.rows(rows)
    coders = tuple(
        fit_clock(np.asarray(sample.column(j))) if kind == "datetime" else coder
        for j, (kind, coder) in enumerate(zip(schema.kinds, schema.coders, strict=True))
    )
    schema = replace(schema, coders=coders)
    ranges = map(dask.delayed(_placed), table.each(partial(_extremes, schema)), table.first_rows)
    found = merged(list(ranges), _widest).compute()
    if isinstance(found, InfiniteCell):
        raise found
    return Encoder.from_extremes(schema, sample, *found)


def _extremes(schema: Schema, part: Table) -> _Extremes:
    try:
        return extremes(schema, part)
    except InfiniteCell as error:  # returned, so that the table's first is named, not the quickest
        return error


def _placed(found: Any, first_row: int) -> _Extremes:
    if isinstance(found, InfiniteCell):
        return InfiniteCell(int(first_row) + int(found.row), found.cell)
    return found


def _widest(*ranges: Any) -> _Extremes:
    if errors := [found for found in ranges if isinstance(found, InfiniteCell)]:
        return errors[0]
    lows, highs = zip(*ranges, strict=True)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)
