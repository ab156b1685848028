"""A stream's columns, and how their values are held as float64 while they wait to be learned."""

from functools import cached_property

import numpy as np

from sciforest.data.categories import Vocabulary
from sciforest.data.frames import as_text
from sciforest.data.schema import is_empty, kind_of, refuse_other_names
from sciforest.data.table import Column, Table, Text
from sciforest.storage.tags import require, stored

MAX_CHANGING_COLUMNS = 4096
_EPOCH, _TICK = np.datetime64(0, "us"), np.timedelta64(1, "us")


@stored("stream columns", frozen=False)
class Columns:
    """A category is held as its place in `labels`, a date-time as microseconds, a gap as NaN."""

    names: tuple[str, ...] | None
    kinds: tuple[str, ...]  # "empty" until the column's first value arrives
    labels: tuple[tuple[str, ...], ...]

    @classmethod
    def like(cls, table: Table) -> "Columns":
        return cls(table.names, ("empty",) * table.n_columns, ((),) * table.n_columns)

    @cached_property
    def _all_numbers(self) -> bool:
        return set(self.kinds) == {"number"}

    @cached_property
    def _codes(self) -> list[dict[str, int]]:
        return [{label: code for code, label in enumerate(labels)} for labels in self.labels]

    def is_plain(self, table: Table) -> bool:
        """It is one numeric matrix of exactly these columns."""
        return (
            self._all_numbers
            and isinstance(table.data, np.ndarray)
            and table.n_columns == len(self.kinds)
            and table.names in (None, self.names)
        )

    def _places(self, table: Table) -> list[int | None]:
        """Where each of these columns is in the table."""
        if self.names is None or table.names is None:
            return list(range(len(self.kinds)))
        place = {name: j for j, name in enumerate(table.names)}
        return [place.get(name) for name in self.names]

    def refuse_misfit(self, table: Table, changing: bool) -> None:
        """Refuse a table that does not fit, before any of it is learned."""
        if self.is_plain(table):
            return
        if self.names is None or table.names is None:
            if table.n_columns != len(self.kinds):
                raise ValueError(
                    f"X has {table.n_columns} features, but StreamingAMCIForest is expecting "
                    f"{len(self.kinds)} features as input"
                )
        elif not changing:
            refuse_other_names(self.names, table.names, "; if that is meant, set changing_columns")
        elif len({*self.names, *table.names}) > MAX_CHANGING_COLUMNS:
            raise ValueError(f"a stream can track at most {MAX_CHANGING_COLUMNS} changing columns")
        for kind, j in zip(self.kinds, self._places(table), strict=True):
            if j is None or kind == "category" or is_empty(column := table.column(j)):
                continue
            if kind == "empty" and isinstance(column, Text):
                Vocabulary.fit(column, table.describe(j))  # refuses numbers that arrive as text
            elif kind not in ("empty", kind_of(column)):
                raise ValueError(
                    f"{table.describe(j)} held {kind} values so far, "
                    f"but holds {kind_of(column)} values now"
                )

    def widened(self, table: Table) -> "Columns":
        """With any columns, and any kinds, that this checked table is the first to show."""
        if self.is_plain(table):
            return self
        known = set(self.names or ())
        new = tuple(name for name in table.names or () if name not in known)
        if self.names is not None and new:
            n = len(new)
            wider = Columns(self.names + new, self.kinds + ("empty",) * n, self.labels + ((),) * n)
            return wider.widened(table)
        kinds = tuple(
            kind_of(table.column(j))
            if kind == "empty" and j is not None and not is_empty(table.column(j))
            else kind
            for kind, j in zip(self.kinds, self._places(table), strict=True)
        )
        return self if kinds == self.kinds else Columns(self.names, kinds, self.labels)

    def pack(self, table: Table) -> np.ndarray:
        """The table's values as they are held. New categories are added to `labels`."""
        if self.is_plain(table):
            return np.asarray(table.data)
        values = np.full((table.n_rows, len(self.kinds)), np.nan)
        for at, (kind, j) in enumerate(zip(self.kinds, self._places(table), strict=True)):
            if j is None or is_empty(column := table.column(j)):
                continue
            if kind == "category":
                values[:, at] = self._pack_text(at, as_text(column))
            elif isinstance(column, np.ndarray):
                is_time = kind == "datetime"
                values[:, at] = (column.astype("M8[us]") - _EPOCH) / _TICK if is_time else column
        return values

    def _pack_text(self, at: int, text: Text) -> np.ndarray:
        codes = self._codes[at]
        held = [np.nan if s is None else codes.setdefault(s, len(codes)) for s in text.labels]
        if len(codes) > len(self.labels[at]):
            self.labels = (*self.labels[:at], tuple(codes), *self.labels[at + 1 :])
        return np.array(held)[text.codes]

    def unpack(self, values: np.ndarray, wanted: np.ndarray) -> Table:
        """Held values as a table of the wanted columns."""
        if self._all_numbers:
            values = values if len(wanted) == len(self.kinds) else values[:, wanted]
            return Table(values, *values.shape)
        columns = [self._unpack_column(at, values[:, at]) for at in wanted.tolist()]
        return Table(columns, len(values), len(wanted))

    def _unpack_column(self, at: int, values: np.ndarray) -> Column:
        if self.kinds[at] == "category":
            present, codes = np.unique(values, return_inverse=True)
            labels = [self.labels[at][int(c)] if c == c else None for c in present.tolist()]
            return Text(codes, labels, declared=True)
        return values.astype("M8[us]") if self.kinds[at] == "datetime" else values

    def select(self, table: Table, wanted: np.ndarray) -> Table:
        """The wanted columns of a checked table, which is not to be learned."""
        if self.is_plain(table):
            return self.unpack(np.asarray(table.data), wanted)
        places, gaps = self._places(table), np.full(table.n_rows, np.nan)
        columns = [gaps if (j := places[at]) is None else table.column(j) for at in wanted.tolist()]
        return Table(columns, table.n_rows, len(wanted))

    def compacted(self, values: np.ndarray, drop_empty: bool) -> tuple["Columns", np.ndarray]:
        """Forget the categories, and perhaps the columns, that `values` no longer holds."""
        labels = list(self.labels)
        for at in (at for at, kind in enumerate(self.kinds) if kind == "category"):
            filled = ~np.isnan(values[:, at])
            present, values[filled, at] = np.unique(values[filled, at], return_inverse=True)
            labels[at] = tuple(labels[at][int(code)] for code in present.tolist())
        if not drop_empty or self.names is None:
            return Columns(self.names, self.kinds, tuple(labels)), values
        kept = np.flatnonzero(~np.isnan(values).all(axis=0)).tolist()
        names, kinds = (tuple(items[at] for at in kept) for items in (self.names, self.kinds))
        return Columns(names, kinds, tuple(labels[at] for at in kept)), values[:, kept]

    def check(self) -> None:
        require(set(self.kinds) <= {"empty", "number", "category", "datetime"}, "column kinds")
        require(len(self.labels) == len(self.kinds), "categories")
        require(all(len(set(labels)) == len(labels) for labels in self.labels), "categories")
        names = self.names
        require(names is None or len(set(names)) == len(names) == len(self.kinds), "names")
