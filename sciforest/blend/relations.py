"""Find what other columns say about a cell: its group, a sum or ratio, a lookup, a date's order."""

from collections.abc import Iterator
from itertools import combinations
from statistics import NormalDist

import numpy as np

from sciforest.backends import Backend
from sciforest.backends.threads import pieces
from sciforest.blend import cells
from sciforest.blend.checks import MOST_CELLS, NEVER, Checks
from sciforest.data.categories import Vocabulary
from sciforest.data.encoding import Encoded
from sciforest.data.table import spread_rows
from sciforest.reference.checks import Check

FITTED_ROWS = 16_384
_SEARCHED_ROWS = 4096  # choose the relations; all rows then settle their numbers
_WEIGHED_ROWS = 1024  # settle the weights of a sum
_BLOCK, _MOST_COLUMNS = 64, 256  # relations lie within a block, and wider tables get none
_TIGHT = 0.5  # a relation must leave at most this share of a column's spread
_NARROWER = 0.85  # less is asked of categories, since one tight group among many is worth having
_EXACT = 0.01  # and however exact it is, a step of this share of the spread is no surprise
_FEWEST_IN_GROUP = 4
_HABIT = 0.0015  # of the rows
_POOLED_ROWS = 20  # a group's scale is drawn toward the common one as if by so many rows


def fit_checks(rows: Encoded, backend: Backend, strict: bool = True) -> Checks:
    """Each column's own check, in order, and then the relations.

    If `strict`, a few per cent of rows that break a relation grossly are taken for errors.
    """
    with np.errstate(all="ignore"):  # gaps, and values near the ends of float64
        survey = _Survey(rows, backend, strict)
        found, d = survey.own, len(survey.own)
        for block in pieces(d if d <= _MOST_COLUMNS else 0, _BLOCK):
            columns = np.arange(d)[block]
            numbers, times = (columns[survey.kinds[block] == k] for k in ("number", "datetime"))
            found += [*survey.sums(numbers), *survey.orders(times)]
            found += [*survey.groups(numbers, columns), *survey.lookups(columns)]
    return Checks.of(found, survey.edges, np.nan_to_num(survey.shifts))


class _Survey:
    """A sample's cells, column by column, in the forms that the searches share."""

    def __init__(self, rows: Encoded, backend: Backend, strict: bool) -> None:
        self.backend, self.strict = backend, strict
        self.trimmed = cells.without_errors if strict else lambda ascending, _: ascending
        self.broken = cells.broken_rule if strict else cells.rarity
        self.cells, schema = rows.cells().T.copy(), rows.encoder.schema
        (d, n), self.kinds = self.cells.shape, np.array(schema.kinds)
        self.own: list[Check] = []
        self.edges: list[np.ndarray] = []
        self.levels, self.shifts = np.zeros((d, n), np.intp), np.full(d, np.nan)
        (self.is_skewed, self.is_flag), self.bulk = np.zeros((2, d), bool), np.zeros((2, d, 1))
        for j, (values, coder) in enumerate(zip(self.cells, schema.coders, strict=True)):
            ascending = np.sort(values[values == values])
            if isinstance(coder, Vocabulary):
                self.edges.append(edges := cells.category_edges(len(coder.labels)))
                self.levels[j] = values.clip(0, len(edges))
                self.own.append(cells.category_check(j, self.levels[j], len(edges) + 2))
                continue
            self.own.append(cells.own_check(j, ascending, n, coder))
            is_related = self.kinds[j] == "number" and len(ascending) and d <= _MOST_COLUMNS
            self.edges.append(edges := cells.number_edges(ascending) if is_related else values[:0])
            if is_related:
                self.levels[j] = edges.searchsorted(values) + np.isnan(values)
                self._describe(j, ascending)
        self.logs = np.log(self.cells + self.shifts[:, None])
        self.logs[np.isinf(self.logs)] = np.nan
        self.searched = np.arange(n)[spread_rows(n, _SEARCHED_ROWS)]

    def _describe(self, j: int, ascending: np.ndarray) -> None:
        cut = min(max(1, len(ascending) // 200), (len(ascending) - 1) // 2)
        low, median, high = ascending[[cut, len(ascending) // 2, -1 - cut]]
        self.bulk[:, j, 0] = low, high
        self.is_flag[j] = len(self.edges[j]) == np.count_nonzero(np.diff(ascending)) == 1
        if low >= 0 and high > 0:
            positive = ascending[ascending.searchsorted(0, "right") :]
            self.shifts[j] = 0 if low > 0 else positive[len(positive) // 20]
            self.is_skewed[j] = high - median > 4 * (median - low)

    def _standardised(self, columns: np.ndarray, logged: np.ndarray) -> tuple[np.ndarray, ...]:
        """The searched rows, with wild values pulled in and gaps at 0; and the deviations."""
        values = self.cells[np.ix_(columns, self.searched)].clip(*self.bulk[:, columns])
        values[logged] = np.log(values[logged] + self.shifts[columns][logged, None])
        known = np.isfinite(values)
        counts = known.sum(axis=1, keepdims=True).clip(1)
        values = np.where(known, values - np.sum(values, 1, where=known, keepdims=True) / counts, 0)
        deviations = np.sqrt(np.square(values).sum(axis=1, keepdims=True) / counts)
        return values / deviations.clip(1e-300), known, deviations[:, 0]

    def sums(self, numbers: np.ndarray) -> Iterator[Check]:
        """For each number, the tighter of a linear fit to others and the same in logarithms."""
        best: dict[int, tuple[float, Check]] = {}
        for logged in False, True:
            columns = numbers[~np.isnan(self.shifts[numbers])] if logged else numbers
            U = self._standardised(columns, np.full(len(columns), logged))[0]
            moments = U @ U.T / U.shape[1]
            for a, j in enumerate(columns.tolist()):
                inputs = columns[_best_inputs(moments, a, U.shape[1])].tolist()
                fitted = inputs and self._sum(j, inputs, logged)
                if fitted and fitted[0] < best.get(j, (np.inf,))[0]:
                    best[j] = fitted
        return (check for _, check in best.values())

    def _sum(self, j: int, inputs: list[int], logged: bool) -> tuple[float, Check] | None:
        """The check, and its spread in the column's own units."""
        values = (self.logs if logged else self.cells)[[j, *inputs]]
        values = values.compress(~np.isnan(values).any(axis=0), axis=1)
        if values.shape[1] < 10:
            return None
        some = np.ascontiguousarray(values[:, spread_rows(values.shape[1], _WEIGHED_ROWS)])
        centred = some - _quantile(some, 0.5)[:, None]
        units = _quantile(abs(centred), 0.9)
        units[1:] = np.where(units > 0, units, abs(centred).max(axis=1))[1:]  # mostly zero
        if not units.all():
            return None
        scaled = (centred / units[:, None]).clip(-1e6, 1e6)
        y, A = scaled[0], np.vstack([scaled[1:], np.ones(some.shape[1])])
        errors = abs(scaled).max(axis=0)
        for _ in range(3):  # least trimmed squares, starting without the wildest rows
            kept = errors <= _quantile(errors, 0.95)
            w = np.linalg.lstsq((A * kept) @ A.T, A @ (y * kept))[0]
            errors = abs(y - w @ A)
        if len(inputs) > 1:  # an input that only the trimmed rows called for would mislead
            A, y = A.compress(kept, axis=1), y[kept]
            moments, targets, enough = A @ A.T, A @ y, 1.05 * (y - w @ A).std() + 1e-3
            for spare in reversed(range(len(inputs))):
                rest = np.flatnonzero(np.arange(len(A)) != spare)
                fewer = np.linalg.lstsq(moments[rest][:, rest], targets[rest])[0]
                if (y - fewer @ A[rest]).std() < enough:
                    return self._sum(j, inputs[:spare] + inputs[spare + 1 :], logged)
        weights = np.append(1, -w[:-1] * units[0] / units[1:])
        if not (spread := _quantile(errors, 0.9)) < _TIGHT or not abs(weights).max() < 1e150:
            return None
        least = _EXACT * units[0] / 2
        centre, tails = cells.fit_tails(self.trimmed(np.sort(weights @ values), least), least)
        unit = units[0] * (1.2 * np.exp(values[0].mean()) if logged else 1)  # ties go to the sum
        check = Check([j, *inputs], weights.tolist(), cells.one_level(centre), tails, logged=logged)
        return max(spread, 0.01) * unit, check

    def orders(self, times: np.ndarray) -> Iterator[Check]:
        """The time from one date to another: its sign and, if it hardly varies, its length."""
        for pair in combinations(times[:8].tolist(), 2):
            known = self.cells[list(pair)][:, ~np.isnan(self.cells[list(pair)]).any(axis=0)]
            if known.shape[1] < 10:
                continue
            early, late = np.argsort(known.mean(axis=1) - known.mean(), kind="stable")
            lapses = np.sort(known[late] - known[early])
            centre, tails = cells.fit_tails(lapses, 1.0)
            if _quantile(abs(lapses - centre), 0.9) > _TIGHT * known.std(axis=1).min():
                tails[:, 1:] = cells.SILENT[:, 1:]  # it will drift as the dates do
            events = (*cells.sign_events(lapses, self.broken), 0)
            yield Check(
                [pair[late], pair[early]], [1, -1], cells.one_level(centre), tails, events=events
            )

    def groups(self, numbers: np.ndarray, keys: np.ndarray) -> Iterator[Check]:
        """For each number, the category and the other number whose levels narrow it most."""
        numbers = numbers[~self.is_flag[numbers]]
        U, known, deviations = self._standardised(numbers, self.is_skewed[numbers])
        powers, gains = (
            np.vstack([known, U, U * U]).T.copy(),
            np.zeros((len(keys), len(numbers))),
        )
        for k, key in enumerate(keys if len(numbers) else ()):
            levels = self.levels[key, self.searched]
            sizes = np.bincount(levels)
            if np.count_nonzero(sizes >= _FEWEST_IN_GROUP) < 2:
                continue
            totals = self.backend.group_totals(powers, levels, len(sizes))[sizes > 0]
            N, first, second = np.split(totals, 3, axis=1)
            squares, free = (second - first**2 / N.clip(1)).clip(0), (N - 1).clip(0)
            pooled = (squares.sum(axis=0) + 1) / (free.sum(axis=0) + 1)
            variances = ((squares + _POOLED_ROWS * pooled) / (free + _POOLED_ROWS)).clip(0.01, 1)
            narrowing = -np.sum(N * np.log(variances), axis=0, where=N >= _FEWEST_IN_GROUP) / 2
            gains[k] = narrowing / N.sum(axis=0).clip(1) * (numbers != key) * (deviations > 0)
        is_category = self.kinds[keys, None] == "category"
        for among, most_left in (gains * is_category, _NARROWER), (gains * ~is_category, _TIGHT):
            for a in np.flatnonzero(among.max(axis=0) > -np.log(most_left)):
                yield self._group(int(numbers[a]), int(keys[among[:, a].argmax()]), deviations[a])

    def _group(self, j: int, key: int, deviation: float) -> Check:
        logged = bool(self.is_skewed[j])
        values = (self.logs if logged else self.cells)[j]
        levels, values = self.levels[key, values == values], values[values == values]
        order = np.argsort(values)
        # Two sorts order the rows as lexsort would, and sooner.
        order = order[np.argsort(levels[order].astype(np.int16), kind="stable")]
        levels, values = levels[order], values[order]
        sizes = np.bincount(levels, minlength=len(self.edges[key]) + 2)
        starts, past = (
            sizes.cumsum() - sizes,
            np.maximum(((sizes - 1) // 3).clip(0, 2), sizes // 40),
        )
        low, centre, high = values.take(
            np.add(starts, [past, (sizes - 1) // 2, sizes - 1 - past]), mode="clip"
        )
        shares, places = np.unique((1 - (past + 1) / (sizes + 1)).clip(0.6), return_inverse=True)
        scales = (
            np.array([centre - low, high - centre])
            / np.vectorize(NormalDist().inv_cdf)(shares)[places]
        )
        scales, counts = np.maximum(scales, scales.mean(axis=0) / 2), self._is_group(key, sizes)
        pooled = (sizes * counts) @ scales.mean(axis=0) / max(sizes @ counts, 1)
        scales = (sizes * scales + _POOLED_ROWS * pooled) / (sizes + _POOLED_ROWS)
        scales = np.where(counts, scales.clip(_EXACT * deviation), NEVER)
        steps = values - centre[levels]
        z, is_flat = (
            steps / scales[(steps > 0).astype(int), levels],
            (low == centre) | (high == centre),
        )
        tails = cells.SILENT.copy()
        # Groups that mostly hold one value have exceptions. What many rows do is no finding.
        known, is_flat = counts[levels], is_flat[levels] | (not self.strict)
        flat, habit = np.sort(z[known & is_flat]), max(8, int(_HABIT * len(z)))
        varied = np.sort(z[known & ~is_flat])
        if known.any():
            usual = np.append(flat, self.trimmed(varied, 0.3) if len(varied) else [])
            tails = cells.fit_tails(np.sort(usual), 0.3)[1]
        if len(flat) > 2 * habit:
            tails[:, 2] = np.maximum(
                tails[:, 2], (abs(flat[[habit, -1 - habit]]) - tails[:, 0]) / 2
            )
        return Check([j], [1], np.column_stack([centre, *scales, 0 * centre]), tails, key, logged)

    def _is_group(self, key: int, sizes: np.ndarray) -> np.ndarray:
        is_group = sizes >= _FEWEST_IN_GROUP
        is_group[-2] &= self.kinds[key] != "category"  # the categories that have no level
        return is_group

    def lookups(self, columns: np.ndarray) -> Iterator[Check]:
        """For each category or flag, the column whose levels settle it for the most rows."""
        keys = [key for key in columns.tolist() if self.levels[key].any()]
        for j in keys:
            if self.kinds[j] != "category" and not self.is_flag[j]:
                continue
            found = [self._lookup(j, key) for key in keys if key != j]
            gain, check = max(found, key=lambda pair: pair[0], default=(0, None))
            if check and gain > max(10, 0.05 * self.cells.shape[1]):
                yield check

    def _lookup(self, j: int, key: int) -> tuple[float, Check | None]:
        """How many rows it settles beyond chance, less ten for each exception; and the check."""
        width, n_levels = len(self.edges[j]) + 2, len(self.edges[key]) + 2
        pairs = self.levels[key] * width + self.levels[j]
        table = np.bincount(pairs, minlength=width * n_levels).reshape(n_levels, width)
        sizes, usual = table.sum(axis=1), table.argmax(axis=1)
        exceptions, counts = sizes - table.max(axis=1), self._is_group(key, sizes)
        # A small group can be pure by chance, so it counts only where nearly all groups are.
        if is_rule := exceptions @ counts <= cells.MOST_BROKEN * (sizes @ counts):
            counts &= 3 * exceptions <= sizes
        else:
            counts &= (sizes >= 100) & (100 * exceptions <= sizes)
        counts &= (usual < width - 2) | (self.kinds[j] != "category")
        by_chance = sizes * (1 - table.sum(axis=0)[usual] / sizes.sum())
        if (gain := (by_chance - 10 * exceptions) @ counts) <= 10:
            return 0, None
        expected = (
            usual
            if self.kinds[j] == "category"
            else np.unique(self.cells[j]).take(usual, mode="clip")
        )
        scales = np.where(counts, 1, NEVER)
        surprise = (self.broken if is_rule else cells.rarity)(exceptions @ counts, sizes @ counts)
        levels = np.column_stack([expected, scales, scales, 0 * sizes])
        return gain, Check([j], [1], levels, np.array([[1e-150, surprise, NEVER, 1]] * 2), key)


def _best_inputs(moments: np.ndarray, target: int, n_rows: int) -> list[int]:
    """Forward selection, while each input explains a fair part of what is left."""
    left = moments
    inputs: list[int] = []
    while len(inputs) < min(MOST_CELLS - 1, n_rows // 10) and left[target, target] > 1e-9:
        gains = np.where(left.diagonal() > 1e-4, left[target] ** 2 / left.diagonal(), 0)
        gains[target] = 0
        if (
            gains[k := int(gains.argmax())]
            < max(0.08, min(0.6, 12 / n_rows)) * left[target, target]
        ):
            break
        inputs.append(k)
        left = left - np.outer(left[k], left[k]) / left[k, k]
    return inputs if left[target, target] < _TIGHT * moments[target, target] else []


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    at = int(share * (values.shape[-1] - 1))
    return np.partition(values, at)[..., at]
