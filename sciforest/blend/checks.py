"""The member that looks at single cells, and says what it expected of them."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from sciforest._kernels import load
from sciforest.backends import Backend
from sciforest.core.model import Expectation, Scorer
from sciforest.data.categories import Vocabulary
from sciforest.data.encoding import Encoded, Encoder
from sciforest.forests.discounts import normalised
from sciforest.reference.checks import Check, level
from sciforest.storage.tags import require, require_array, stored

MOST_CELLS = 6  # in one check
NEVER = 1e300  # as a scale: no distance counts
_COMMONPLACE, _WORTH_SAYING = 4.0, 8.0  # nats
_USUAL = 2.0  # a group's usual range, in its scales


def _beyond_commonplace(surprises: np.ndarray) -> np.ndarray:
    return np.maximum(surprises - _COMMONPLACE, surprises / 20)


@stored("checks")
class Checks(Scorer):
    """`reference.checks.Check`s, laid side by side. A row scores its highest surprise."""

    columns: np.ndarray  # checks x MOST_CELLS, filled up with -1
    weights: np.ndarray
    keys: np.ndarray
    logged: np.ndarray
    events: np.ndarray
    tails: np.ndarray
    levels: np.ndarray  # every check's, end to end
    edges: np.ndarray  # every column's, end to end
    edge_starts: np.ndarray
    shifts: np.ndarray  # per column, before its logarithm is taken

    @classmethod
    def of(cls, found: list[Check], edges: list[np.ndarray], shifts: np.ndarray) -> Self:
        columns, weights = np.full((len(found), MOST_CELLS), -1), np.zeros((len(found), MOST_CELLS))
        for c, one in enumerate(found):
            columns[c, : len(one.columns)], weights[c, : len(one.columns)] = (
                one.columns,
                one.weights,
            )
        keys, logged = np.array([one.key for one in found]), np.array([one.logged for one in found])
        used = set(keys.tolist())
        edges = [edges[j] if j in used else np.empty(0) for j in range(len(edges))]
        return cls(
            columns,
            weights,
            keys,
            logged,
            np.array([one.events for one in found], np.float64),
            np.array([one.tails for one in found]),
            np.vstack([one.levels for one in found]),
            np.concatenate(edges),
            np.cumsum([0, *map(len, edges)]),
            shifts,
        )

    @cached_property
    def level_starts(self) -> np.ndarray:
        sizes = np.where(self.keys < 0, 1, np.diff(self.edge_starts)[self.keys] + 2)
        return np.append(0, np.cumsum(sizes))

    @cached_property
    def column_edges(self) -> list[np.ndarray]:
        return np.split(self.edges, self.edge_starts[1:-1])

    @cached_property
    def each(self) -> list[Check]:
        levels, used = np.split(self.levels, self.level_starts[1:-1]), self.columns >= 0
        terms = (
            (self.columns[c, at].tolist(), self.weights[c, at].tolist())
            for c, at in enumerate(used)
        )
        rest = levels, self.tails, self.keys.tolist(), self.logged.tolist(), self.events.tolist()
        return [Check(*own, *others) for own, *others in zip(terms, *rest, strict=True)]

    @cached_property
    def checker(self) -> Any:
        return load().Checker(self)

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return backend.surprises(self, rows.cells(), each=False)[:, 0]

    def blame(self, rows: Encoded, backend: Backend) -> np.ndarray:
        """A wrong cell upsets every relation that it is in, and may be odd by itself too."""
        found = _beyond_commonplace(backend.surprises(self, rows.cells(), each=True))
        d = len(self.shifts)
        (on_trial, involved), counts = np.zeros((2, len(found), d)), np.zeros(d)
        charges = self._charges(rows, found, backend)
        for c, check in enumerate(self.each[d:], d):
            j, cells = check.columns[0], [*check.columns, *[check.key] * (check.key >= 0)]
            np.maximum(on_trial[:, j], charges[:, c], out=on_trial[:, j])
            involved[:, cells] += found[:, [c]]
            counts[cells] += 1
        evidence = found[:, :d] + (on_trial + involved / counts.clip(1)) / 3
        return normalised((evidence / evidence.max(axis=1, keepdims=True).clip(1e-9)) ** 6)

    def _charges(self, rows: Encoded, found: np.ndarray, backend: Backend) -> np.ndarray:
        """`found`, but of several upset sums, the one whose repair mends the row best leads."""
        X, d, left = rows.cells(), len(self.shifts), np.full(found.shape, np.inf)
        for c, check in enumerate(self.each[d:], d):
            upset, j = np.flatnonzero(found[:, c] > 1), check.columns[0]
            if check.key < 0 and len(upset) and rows.encoder.schema.kinds[j] == "number":
                repaired = X[upset]
                repaired[:, j] = self._solved(check, repaired, check.levels[0, 0])
                left[upset, c] = _beyond_commonplace(backend.surprises(self, repaired, False)[:, 0])
        is_upset = left < np.inf
        worst = np.max(found, axis=1, where=is_upset, initial=0, keepdims=True)
        least = left.min(axis=1, initial=NEVER, keepdims=True)
        return np.where(is_upset, (worst - (left - least)).clip(0), found)

    def expectations(self, rows: Encoded, backend: Backend) -> list[dict[int, Expectation]]:
        """From a relation that is upset, and rests on no odder cell. A sum says it best."""
        cells, d = rows.cells(), len(self.shifts)
        found, result = (
            backend.surprises(self, cells, each=True),
            super().expectations(rows, backend),
        )
        for i, c in np.argwhere(found[:, d:] > _WORTH_SAYING).tolist():
            j, *inputs = (check := self.each[d + c]).columns
            basis = inputs or [check.key]
            if j not in result[i] and found[i, basis].max() <= max(found[i, j], _WORTH_SAYING):
                result[i][j] = self._expectation(check, cells[i], rows.encoder)
        return result

    def _expectation(self, check: Check, x: np.ndarray, encoder: Encoder) -> Expectation:
        j, *inputs = check.columns
        at = 0 if check.key < 0 else level(x[check.key], self.column_edges[check.key])
        centre, below, above, _ = check.levels[at].tolist()
        if check.key >= 0 and check.tails[0, 2] == NEVER:
            coder = encoder.schema.coders[j]
            is_named = isinstance(coder, Vocabulary)
            label = coder.labels[int(centre)] if is_named else encoder.unscaled(centre, j)  # type: ignore[union-attr]
            return Expectation("lookup", (check.key,), label, np.nan, np.nan)
        if check.key < 0:
            below, above = check.tails[:, 0]
        values = centre + np.array([0, -below, above]) * (1 if check.key < 0 else _USUAL)
        if encoder.schema.kinds[j] == "datetime":
            return Expectation("order", tuple(inputs), *values.tolist())
        values = encoder.unscaled(self._solved(check, x[None], values), j)
        feature = encoder.schema.first_features[j]
        if check.key < 0:
            possible = values.clip(0 if encoder.low[feature] >= 0 else -np.inf)
            return Expectation("relation", tuple(inputs), *possible.tolist())
        usual = values.clip(encoder.low[feature], encoder.high[feature])
        return Expectation("group", (check.key,), *usual.tolist())

    @np.errstate(all="ignore")
    def _solved(self, check: Check, X: np.ndarray, totals: Any) -> np.ndarray:
        """The values of the check's first cell that would bring its sum to these totals."""
        j, *inputs = check.columns
        terms = np.log(X[:, inputs] + self.shifts[inputs]) if check.logged else X[:, inputs]
        values = totals - terms @ check.weights[1:]
        return np.exp(values.clip(-700, 700)) - self.shifts[j] if check.logged else values

    def check_columns(self, encoder: Encoder) -> None:
        require(len(self.shifts) == len(encoder.schema.kinds), "number of columns")

    def check(self) -> None:
        """The kernel checks no bounds."""
        n, d = len(self.keys), self.shifts.size
        require_array(self.shifts, np.float64, (d,), "shifts")
        require_array(self.columns, np.int64, (n, MOST_CELLS), "columns")
        require_array(self.keys, np.int64, (n,), "keys")
        require(n >= d > 0 and max(self.columns.max(), self.keys.max()) < d, "columns")
        require(self.columns[:, 0].min() >= 0 and self.keys.min() >= -1, "columns")
        require_array(self.weights, np.float64, (n, MOST_CELLS), "weights")
        require_array(self.logged, np.bool_, (n,), "logarithms")
        require_array(self.events, np.float64, (n, 3), "events")
        require_array(self.edge_starts, np.int64, (d + 1,), "edges")
        require(self.edge_starts[0] == 0 and np.diff(self.edge_starts).min() >= 0, "edges")
        require_array(self.edges, np.float64, (self.edge_starts[-1],), "edges")
        require_array(self.levels, np.float64, (self.level_starts[-1], 4), "levels")
        require_array(self.tails, np.float64, (n, 2, 4), "tails")
        require(min(self.levels[:, 1:3].min(), self.tails[:, :, 2:].min()) > 0, "scales")
