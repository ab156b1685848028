"""Turn whatever the caller passes into a `Table`, without copying a large one's numbers."""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import chain, count
from numbers import Real
from typing import Any

import numpy as np

from sciforest.data.table import Column, Table, Text

_MATRIX_CELLS = 2**22  # a frame up to this size may be copied
_DENSE_CELLS = 2**28  # and a sparse matrix up to this size may be filled in
_NUMBER_TYPE = re.compile(r"(float|u?int)\d+", re.I)
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}


def as_table(X: Any) -> Table:
    """Accept an array, nested lists, a pandas or polars frame, or a dict of columns."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub":
        return Table(X, *X.shape)
    if isinstance(X, Table):
        return X
    if hasattr(X, "__dask_graph__"):
        raise TypeError("X is a Dask collection; use sciforest.dask, or pass X.compute()")
    if hasattr(X, "toarray"):
        if X.shape[0] * X.shape[-1] > _DENSE_CELLS:
            raise ValueError(
                f"a sparse matrix of shape {X.shape} is over the limit of {_DENSE_CELLS:,} cells; "
                "fit to a sample of its rows, and then score them all"
            )
        return as_table(X.toarray())
    if isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
        X = {key: [row.get(key) for row in X] for key in dict.fromkeys(chain.from_iterable(X))}
    if isinstance(X, Mapping):
        return _named_table(list(X), list(X.values()), declared=True)
    if hasattr(type(X), "collect"):
        raise TypeError("a lazy frame holds no rows yet; pass X.collect()")
    if hasattr(type(X), "column_names"):  # Arrow
        return _named_table(X.column_names, X.columns, declared=False)
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        return _from_frame(X)

    array = _without_mask(X)
    if array.dtype.names and array.ndim == 1:
        return as_table({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise ValueError(
            f"expected rows x columns, got shape {array.shape}. Reshape your data: "
            "X.reshape(-1, 1) for a single column, X.reshape(1, -1) for a single row"
        )
    if array.dtype.kind in "fiub":
        return as_table(array)
    columns = [_from_array(values, f"column {j}", False) for j, values in enumerate(array.T)]
    return Table(columns, *array.shape)


def _without_mask(values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        return np.asarray(values, object)  # NumPy would spell out the numbers beside any text
    if not np.ma.is_masked(values):
        return array
    gap: Any = np.nan if array.dtype.kind in "fiu" else None
    if array.dtype.kind in "mM":
        gap = np.array("NaT", array.dtype)
    return np.where(np.ma.getmaskarray(values), gap, array)


def _from_frame(frame: Any) -> Table:
    is_polars = hasattr(type(frame), "get_columns")
    keys = frame.columns if is_polars else frame.columns.tolist()
    if (matrix := _as_matrix(frame, is_polars)) is not None:
        return Table(matrix, len(matrix), len(keys), _names(keys))
    series = frame.get_columns() if is_polars else [column for _, column in frame.items()]
    return _named_table(keys, series, declared=False)


def _as_matrix(frame: Any, is_polars: bool) -> np.ndarray | None:
    """A small frame of plain numbers, in one step: taking a column out costs more than a row."""
    if not 0 < frame.shape[0] * frame.shape[1] <= _MATRIX_CELLS:
        return None
    if is_polars:
        if not all(_NUMBER_TYPE.fullmatch(str(dtype)) for dtype in set(frame.dtypes)):
            return None
    elif not all(isinstance(t, np.dtype) and t.kind in "fiu" for t in set(frame.dtypes.tolist())):
        return None
    matrix = frame.to_numpy()
    # Integers this large may have been rounded, which only their own column can show.
    return matrix if matrix.dtype.kind in "fiu" and not (abs(matrix) >= 2.0**53).any() else None


def _names(keys: Sequence[Any]) -> tuple[str, ...]:
    names = tuple(map(str, keys))
    if len(set(names)) < len(names):
        raise ValueError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}")
    return names


def _named_table(keys: Sequence[Any], series: Sequence[Any], declared: bool) -> Table:
    names = _names(keys)
    columns = [
        _from_series(values, f"column {name!r}", declared)
        for name, values in zip(names, series, strict=True)
    ]
    lengths = {len(column) for column in columns}
    if len(lengths) > 1:
        raise ValueError(f"the columns differ in length: {sorted(lengths)}")
    return Table(columns, max(lengths, default=0), len(columns), names)


def _from_series(series: Any, where: str, declared: bool) -> Column:
    if hasattr(series, "factorize"):  # pandas
        dtype = series.dtype
        if hasattr(dtype, "pyarrow_dtype") and dtype.kind in "MO":
            return _from_series(series.array.__arrow_array__(), where, declared)
        if dtype.kind == "M":
            return series.to_numpy("datetime64[us]")
        if dtype.kind in "fiu" and not isinstance(dtype, np.dtype):
            return series.to_numpy(np.float64, na_value=np.nan)
        if dtype.kind not in "fiumc":
            try:
                codes, distinct = series.factorize()
            except TypeError as error:
                raise _not_a_value(where, error) from None
            codes[codes < 0] = len(distinct)
            distinct = distinct.tolist()
            if dtype.name == "category":
                return Text(codes, [*map(label, distinct), None], declared=True)
            return _from_distinct(codes, [*distinct, None], declared)
    elif hasattr(series, "null_count") and hasattr(series, "type"):  # Arrow
        if hasattr(series.type, "index_type"):  # NumPy would be given a category for each null.
            return _from_arrow_dictionary(series)
        series = np.asarray(series)
    elif hasattr(series, "is_null"):  # polars
        if str(series.dtype).endswith("Int128"):
            series = series.cast(float)
        declared = str(series.dtype).startswith(("Categorical", "Enum"))
        if (declared or str(series.dtype) == "String") and len(series) > 1000:
            return _from_polars_text(series, declared)
        series = series.to_numpy()
    return _from_array(_without_mask(series), where, declared)


def _from_arrow_dictionary(series: Any) -> Text:
    coded = series.combine_chunks() if hasattr(series, "chunks") else series
    codes = coded.indices.cast("int64").fill_null(len(coded.dictionary))
    return Text(np.asarray(codes), [*map(label, coded.dictionary.to_pylist()), None], declared=True)


def _from_polars_text(series: Any, declared: bool) -> Text:
    """Without a Python string for every row."""
    import polars as pl

    distinct = series.unique().drop_nulls().cast(pl.String)
    codes = series.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(len(distinct))
    return Text(codes.to_numpy(), [*map(label, distinct.to_list()), None], declared)


def _from_array(values: np.ndarray, where: str, declared: bool) -> Column:
    if values.ndim != 1:
        raise ValueError(f"{where} must hold one value per row, but has shape {values.shape}")
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported ({where})")
    if values.dtype.kind in "fiuM":
        return values
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    code_of: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, values.tolist()), np.intp, len(values))
    except TypeError as error:
        raise _not_a_value(where, error) from None
    return _from_distinct(codes, list(code_of), declared)


def _not_a_value(where: str, error: TypeError) -> TypeError:
    return TypeError(f"{where}: each argument must be a string, a date or a number ({error})")


def _from_distinct(codes: np.ndarray, distinct: list[Any], declared: bool) -> Column:
    """Python objects are numbers or date-times if all of them are, and otherwise categories."""
    distinct = [v if isinstance(v, str) or not _is_gap(v) else None for v in distinct]
    present = [value for value in distinct if value is not None]
    if present and all(isinstance(v, Real | Decimal) and not isinstance(v, bool) for v in present):
        return np.array(distinct, np.float64)[codes]
    if present and all(isinstance(value, datetime.date | np.datetime64) for value in present):
        return np.array([in_utc(value) for value in distinct], "datetime64[us]")[codes]
    if present and all(isinstance(value, datetime.time) for value in present):
        day = datetime.datetime.min
        distinct = present = [v and day.combine(day, v, None) - day for v in distinct]
    if present and all(isinstance(value, datetime.timedelta | None) for value in present):
        seconds = [None if value is None else value.total_seconds() for value in distinct]
        return np.array(seconds, np.float64)[codes]
    return Text(codes, [label(value) for value in distinct], declared)


def _is_gap(value: Any) -> bool:
    # NaN and NaT differ from themselves, and pandas' NA does not know.
    return value is None or str(value == value) != "True"


def in_utc(value: Any) -> Any:
    aware = getattr(value, "tzinfo", None)
    return value.astimezone(datetime.UTC).replace(tzinfo=None) if aware else value


def label(value: Any) -> str | None:
    """A category's name, the same whether 7 arrives as text, an integer or a float."""
    if not isinstance(value, str):
        if isinstance(value, float | np.floating) and float(value).is_integer():
            value = int(value)
        if _is_gap(value):
            return None
    text = str(value)
    return _BOOLEANS.get(text, text)


def as_text(column: Column) -> Text:
    """The column's values as categories."""
    if isinstance(column, Text):
        return column
    distinct, codes = np.unique(column, return_inverse=True)
    return Text(codes, [label(value) for value in distinct], declared=True)
