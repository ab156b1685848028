"""Why rows stand out: the columns to blame, and what was expected in each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sciforest.backends import Backend
from sciforest.backends.threads import pieces
from sciforest.core.model import Expectation, Model
from sciforest.core.usual import ODD, Categories, Numbers, Way, number, short, usual_columns
from sciforest.data.frames import as_table, as_text
from sciforest.data.table import Text

N_REASONS = 3
_SMALLEST_SHARE = 0.05
_UNTIMED = Way.RARE, Way.MISSING, Way.UNEXPECTED  # reasons that hold at any time
Notes = Mapping[tuple[int, str], str]


def leading_columns(shares: np.ndarray, smallest: float = _SMALLEST_SHARE) -> np.ndarray:
    """For each row, the columns most to blame, first to last, with -1 where none is left.

    After the first, a column is a reason only if its share is worth reading.
    """
    columns = np.argsort(-shares, axis=1, kind="stable")[:, :N_REASONS]
    columns[:, 1:][np.take_along_axis(shares, columns, axis=1)[:, 1:] < smallest] = -1
    return columns


class Expected(NamedTuple):
    """What a cell should have held. Date-times are in seconds since 1970."""

    value: float | str | None
    low: float
    high: float


class Reasons:
    """Some rows, examined. Arrays are rows x columns; text is made only when it is asked for."""

    def __init__(
        self,
        model: Model,
        X: Any,
        backend: Backend,
        only_kinds: bool = False,
        unread: Notes | None = None,
        surprising: Notes | None = None,
    ) -> None:
        """`unread` says, by row and column, what is wrong with cells that became gaps.

        `surprising` says what a series should have held. Both lead, the last of a row first.
        """
        schema, table = model.encoder.schema, as_table(X)
        source = model.source(table)
        self.names = schema.names or table.names or [f"column {j}" for j in range(table.n_columns)]
        self.usual = usual_columns(model.encoder)
        cells = np.asarray(aligned := source.table.data, np.float64)
        self._values = cells if isinstance(aligned, list) else cells.T  # column by column
        # Alignment forgets how an unseen category was spelled.
        place = {name: j for j, name in enumerate(table.names or self.names)}
        self._texts: dict[int, Text] = {
            j: as_text(table.column(place[self.names[j]]))
            for j, kind in enumerate(schema.kinds)
            if kind == "category"
        }
        self.oddness, self.ways = self.usual.judge(self._values.T)
        for j, text in self._texts.items():
            gaps = np.array([label is None for label in text.labels], bool)[text.codes]
            self.ways[gaps, j] = Way.MISSING
        self.ways[self.oddness < ODD] = Way.ORDINARY

        if model.explains and table.n_rows:
            self.leading = leading_columns(model.blame(table, backend))
        else:
            self.leading = leading_columns(self.oddness, ODD)
            self.leading[~self.ways.any(axis=1)] = -1

        self._told: dict[tuple[int, int], str] = {}
        own_place = {name: j for j, name in enumerate(self.names)} if unread or surprising else {}
        for notes, way in (surprising, Way.UNEXPECTED), (unread, Way.MISSING):
            for (i, name), note in (notes or {}).items():
                if (j := own_place.get(name, -1)) < 0:
                    continue
                others = [
                    k
                    for k in self.leading[i].tolist()
                    if k not in (j, -1) and ((i, k) in self._told or self.ways[i, k] in _UNTIMED)
                ]
                self.leading[i] = [j, *others, *[-1] * N_REASONS][: self.leading.shape[1]]
                self.ways[i, j], self._told[i, j] = way, note

        # Expectations are costly, and cannot change the kind of a row led by an unusual cell.
        asked = np.flatnonzero((self._ways_of(self.leading)[:, 0] == 0) | (not only_kinds))
        self._expectations: list[dict[int, Expectation]] = [{}] * table.n_rows
        for part in pieces(len(asked), model.encoder.chunk_rows):
            found = model.scorer.expectations(source.take(asked[part]), backend)
            for i, columns in zip(asked[part].tolist(), found, strict=True):
                self._expectations[i] = columns
                for j in columns:
                    self.ways[i, j] = self.ways[i, j] or Way.UNEXPECTED
        # If the blame fell on ordinary cells only, a striking one is named after them.
        is_mixed = ~self._ways_of(self.leading).any(axis=1) & (self.oddness.max(axis=1) > 2 * ODD)
        striking = np.where(is_mixed, self.oddness.argmax(axis=1), -1)
        self.named = np.column_stack([self.leading, striking])

    def _ways_of(self, columns: np.ndarray) -> np.ndarray:
        return np.take_along_axis(self.ways, columns, axis=1) * (columns >= 0)

    def _is_related(self, i: int, j: int) -> bool:
        """Other columns say what to expect, and the cell alone gives no plainer reason."""
        if j not in self._expectations[i] or self.ways[i, j] == Way.MISSING:
            return False
        usual, value = self.usual[j], self._values.item(j, i)
        kind, _, expected, *_ = self._expectations[i][j]
        if isinstance(usual, Categories):
            return not usual.is_new(value)
        if kind != "relation" or not isinstance(expected, float):
            return True
        # A huge value that only just misses a huge expectation is, above all, huge.
        return abs(value - expected) >= max(expected - usual.high, usual.low - expected)

    def is_categorical(self) -> np.ndarray:
        """Which rows are led by a category or a gap."""
        first = self.leading[:, 0]
        return np.isin(first, [*self._texts]) | (self._ways_of(self.leading)[:, 0] == Way.MISSING)

    def kinds(self) -> np.ndarray:
        """For each row, its first unusual reason as column x len(Way) + way; 0 if it has none."""
        ways = self._ways_of(self.named)
        first = np.arange(len(ways)), (ways != Way.ORDINARY).argmax(axis=1)
        return np.where(ways[first], self.named[first] * len(Way) + ways[first], 0)

    def texts(self, i: int, is_flagged: bool = True) -> list[str]:
        """Row i's reasons in words. Ordinary cells are named only if they lead, and as such."""
        columns = [j for j in self.named[i].tolist() if j >= 0]
        ordinary = [j for j in columns if not self.ways[i, j]]
        texts = [
            self._told.get((i, j)) or f"{self._cell(i, j)}, {self._remark(i, j)}"
            for j in columns
            if j not in ordinary
        ]
        if not is_flagged or columns[:1] != ordinary[:1]:
            return texts
        if not columns:
            return ["no cell is unusual alone, only their combination"]
        cells = _listing([self._cell(i, j) for j in ordinary])
        return [f"{cells}, unusual only in combination", *texts]

    def expected(self, i: int, j: int) -> Expected:
        if not self._is_related(i, j):
            usual = self.usual[j]
            return Expected(usual.expected, usual.low, usual.high)
        kind, basis, value, low, high = self._expectations[i][j]
        if kind == "order":
            return Expected(None, *(self._values[basis[0], i] + np.array([low, high])))
        return Expected(value, low, high)

    def typical(self, j: int, way: Way) -> str:
        """What most of the rows hold whose column j is unusual in this way."""
        column: Any = self._texts.get(j, self._values[j])[self.ways[:, j] == way]
        return "missing" if way == Way.MISSING else self.usual[j].typical(column)

    def _value(self, i: int, j: int) -> str | None:
        if isinstance(usual := self.usual[j], Numbers):
            return usual.cell(self._values.item(j, i))
        label = self._texts[j].labels[self._texts[j].codes[i]]
        return label and short(label)

    def _cell(self, i: int, j: int) -> str:
        value = self._value(i, j)
        return f"{self.names[j]} is missing" if value is None else f"{self.names[j]} = {value}"

    def _remark(self, i: int, j: int) -> str:
        usual, value = self.usual[j], self._values.item(j, i)
        if not self._is_related(i, j):
            if isinstance(usual, Numbers):
                return usual.remark(value)
            return usual.remark(value, self.ways[i, j] == Way.MISSING)
        kind, basis, expected, low, high = self._expectations[i][j]
        names = _listing([self.names[k] for k in basis])
        key = self._value(i, basis[0]) or "missing"
        if not isinstance(usual, Numbers) or isinstance(expected, str):
            return f"expected {short(str(expected or 'a gap'))} for {names} {key}"
        if kind == "order":
            return f"usually {_duration(low)} to {_duration(high)} after {names}"
        if kind == "group" or expected is None:
            is_named = f"{names.casefold()}_" in key.casefold().replace(" ", "_")  # as site_a is
            where = f"at {key}" if is_named else f"where {self._cell(i, basis[0])}"
            return f"usually {usual.span(usual.rounded(low), usual.rounded(high))} {where}"
        if kind == "lookup":
            return f"expected {usual.cell(expected)} for {names} {key}"
        return f"expected about {usual.about(expected, abs(value - expected))} from {names}"


def _listing(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _duration(seconds: float) -> str:
    for unit, size, fewest in ("days", 86_400, 2), ("h", 3600, 2), ("min", 60, 1):
        if abs(seconds) >= fewest * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{number(seconds, 1)} s"
