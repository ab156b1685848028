"""Tables whose columns have types: Parquet, NumPy and arrays in memory, all through Arrow."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import types

from sciforest.backends import threads
from sciforest.files.cells import Cells, of_columns
from sciforest.files.file_table import FileTable
from sciforest.files.unpacking import reading

Batches = Callable[[], Iterator[pa.RecordBatch]]
_BATCH_BYTES = 2**22
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_KINDS = {bool: "bool", int: "int64", float: "double", str: "string"}
_TEXT, _BYTES = pa.large_string(), pa.large_binary()


def stage_parquet(table: FileTable, path: Path) -> None:
    def batches() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            for first in file.iter_batches(64):
                size = max(1, _BATCH_BYTES * len(first) // (first.nbytes + 1))
                yield from file.iter_batches(min(size, 2**17), use_threads=False)
                break

    with reading(table.name):
        # Categories that are numbers survive only in what pandas wrote about the frame.
        described = (pq.read_schema(path).pandas_metadata or {}).get("columns", [])
        declared = {c["name"] for c in described if c["pandas_type"] == "categorical"}
        stage_batches(table, batches, declared)


def stage_numpy(table: FileTable, path: Path) -> None:
    """In an archive, `X` or the only array is the table, and `y` is one more column."""
    with reading(table.name, "cannot be read"):
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        arrays = {"X": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        columns = arrays
        if "X" in arrays or len(arrays) == 1:
            X = arrays.get("X", next(iter(arrays.values())))
            if X.ndim not in (1, 2) or X.size == 0:
                raise ValueError(f"an array of shape {X.shape} is not a table")
            columns = {name: X[name] for name in X.dtype.names or ()}
            columns = columns or {f"column{j + 1}": x for j, x in enumerate(np.atleast_2d(X.T))}
            if {"X", "y"} <= set(arrays):
                columns["y"] = arrays["y"].ravel()
        if len(shapes := {x.shape for x in columns.values()}) != 1 or len(shapes.pop()) != 1:
            raise ValueError(
                f"it holds the arrays {', '.join(arrays)}, but needs one array, "
                "X and y, or columns of one length"
            )
        stage_columns(table, columns)


def stage_columns(table: FileTable, columns: Mapping[str, np.ndarray]) -> None:
    """Stage 1-D arrays of one length."""
    step = max(1, _BATCH_BYTES // sum(values.itemsize for values in columns.values()))

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, len(next(iter(columns.values()))), step):
            arrays = [arrow(values[start : start + step]) for values in columns.values()]
            yield pa.RecordBatch.from_arrays(arrays, list(columns))

    stage_batches(table, batches)


def stage_batches(table: FileTable, batches: Batches, categories: Collection[str] = ()) -> None:
    gap, cell_end, row_end = (_scalar(mark, _BYTES) for mark in (b"", b"\xff", b"\xfe"))
    names, storages = [], []

    def as_bytes(texts: pa.Array) -> pa.Array:
        return texts.cast(_TEXT).view(_BYTES).fill_null(gap)

    for batch in batches():
        batch.validate(full=True)  # Text that is not UTF-8 could hold the marks.
        names, spelled = batch.schema.names, list(map(_spelled, batch.columns))
        storages = [
            "category" if n in categories else s for n, (s, _) in zip(names, spelled, strict=True)
        ]
        cells = threads.run(as_bytes, [texts for _, texts in spelled], table.n_jobs)
        rows = pc.binary_join_element_wise(*cells, row_end, cell_end)
        table.append(
            rows.buffers()[2][: np.frombuffer(rows.buffers()[1], "i8")[len(rows)]].to_pybytes()
        )
    table.name_columns(names, storages)
    table.batches = batches


def joined(parts: list[tuple[str, Any]]) -> Batches | None:
    """Each file's batches after a column with its name, if all have the same columns and types."""

    def batches() -> Iterator[pa.RecordBatch]:
        for file, own in parts:
            for batch in own():
                yield batch.add_column(0, "", pa.repeat(arrow([file])[0], len(batch)))

    first, *others = (next(own()).schema for _, own in parts)
    return batches if all(map(first.equals, others)) else None


def _spelled(values: pa.Array) -> tuple[str, pa.Array]:
    """A column's storage, and its values in a type that casts to the cells' text."""
    kind = values.type
    if types.is_dictionary(kind):
        return "category", _spelled(values.dictionary)[1].cast(_TEXT).take(values.indices)
    if types.is_boolean(kind):
        return "category", values
    if types.is_duration(kind) or types.is_time(kind):
        ticks = values.view(f"int{kind.bit_width}").cast("double", safe=False)
        return "number", pc.divide(ticks, arrow(np.array([10.0 ** _DIGITS[kind.unit]]))[0])
    if types.is_floating(kind):
        return "number", pc.if_else(pc.is_nan(wide := values.cast("double")), pa.NA, wide)
    if types.is_integer(kind) or types.is_decimal(kind):
        return "number", values
    if types.is_date(kind):
        return "datetime", values
    if types.is_timestamp(kind):
        texts = values.view(pa.timestamp(kind.unit)).cast(_TEXT)
        texts = pc.replace_substring(texts, "." + "0" * _DIGITS[kind.unit], "")
        zone = _scalar(b"Z" if kind.tz else b"", _TEXT)
        return "datetime", pc.binary_join_element_wise(texts, zone, _scalar(b"", _TEXT))
    if kind in (pa.string(), _TEXT, pa.string_view(), pa.null()):
        return "text", values
    spell: Any = (lambda v: json.dumps(v, default=str)) if types.is_nested(kind) else str
    texts = arrow([None if value is None else spell(value) for value in values.to_pylist()])
    return "text" if kind == pa.uuid() else "nested", texts


def _scalar(content: bytes, kind: pa.DataType) -> pa.Scalar:
    buffers = [None, pa.py_buffer(np.array([0, len(content)], "i8")), pa.py_buffer(content)]
    return pa.Array.from_buffers(kind, 1, buffers)[0]


def _texts(cells: Cells, j: int) -> pa.Array:
    bounds, content = cells.joined(j)
    buffers = np.packbits(np.diff(bounds) > 0, bitorder="little"), bounds, content
    return pa.Array.from_buffers(_TEXT, len(cells), list(map(pa.py_buffer, buffers)))


def arrow(values: Any) -> pa.Array:
    """An array, or a list as text, with nulls for gaps. `pyarrow.array` would import pandas."""
    if isinstance(values, list) or values.dtype.kind in "SUO":
        return _texts(of_columns([values]), 0)
    if (code := values.dtype.kind) not in "biufmM":
        raise ValueError(f"cannot read a column of {values.dtype} values")
    native = values.dtype.newbyteorder("=")
    if code in "mM" and np.datetime_data(native)[0] not in _DIGITS:
        native = f"{code}8[s]"
    values = np.ascontiguousarray(values, "f8" if values.itemsize > 8 else native)
    content = np.packbits(values, bitorder="little") if code == "b" else values.view("u1")
    buffers = np.packbits(values == values, bitorder="little"), content
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), list(map(pa.py_buffer, buffers)))


def write_parquet(table: FileTable, added: Callable[[range], Mapping], path: Path) -> None:
    """The table, then the columns that `added` gives for each span of rows."""
    names = [column.name for column in table.columns]
    kinds = {"anomaly_group": "int64"}  # The first rows may be in no group.
    with ExitStack() as stack:
        start, writer = 0, None
        for batch in table.batches() if table.batches else _retyped(table):
            results = added(range(start, start := start + len(batch)))
            arrays = batch.columns
            for name, values in results.items():
                if isinstance(values, list):
                    known = type(next((v for v in values if v is not None), ""))
                    kind = kinds.setdefault(re.sub(r"(?<=group)_\d+$", "", name), _KINDS[known])
                    arrays.append(arrow(values).cast(kind))
                else:
                    arrays.append(arrow(values))
            batch = pa.RecordBatch.from_arrays(arrays, [*names, *results])
            if not writer:  # Floats seldom repeat, and finding that out is slow.
                coded = [field.name for field in batch.schema if not types.is_floating(field.type)]
                writer = pq.ParquetWriter(path, batch.schema, use_dictionary=coded)
                stack.enter_context(writer)
            writer.write_batch(batch)


def _retyped(table: FileTable) -> Iterator[pa.RecordBatch]:
    kinds = column_types(table)
    for cells in map(table.cells, table.spans(with_totals=True)):
        arrays = [_texts(cells, j).cast(kind) for j, kind in enumerate(kinds)]
        yield pa.RecordBatch.from_arrays(arrays, [column.name for column in table.columns])


def column_types(table: FileTable, longest_integer: int = 20) -> list[str]:
    """Text becomes numbers only if every cell would read back the same: 007 and 1.50 do not."""
    kinds = [["int64", "double"] if c.storage in ("text", "number") else [] for c in table.columns]
    for cells in map(table.cells, table.spans(with_totals=True)):
        for j, left in enumerate(kinds):
            if "int64" in left and np.diff(cells.starts[:, j : j + 2]).max() > longest_integer + 1:
                left.remove("int64")
            left[:] = [kind for kind in left if _reads_back(_texts(cells, j), kind)]
    return [[*left, "string"][0] for left in kinds]


def _reads_back(texts: pa.Array, kind: str) -> bool:
    try:
        numbers = texts.cast(kind)
    except pa.ArrowInvalid:
        return False
    # Arrow spells 2.0 as 2 and 1e-07 as 1e-7, so Python has a say too.
    others = texts.filter(pc.not_equal(numbers.cast(_TEXT), texts)).to_pylist()
    is_same = all(kind == "double" and repr(float(t)) in (t, f"{t}.0") for t in others)
    return is_same and pc.all(pc.is_finite(numbers), min_count=0).as_py()
