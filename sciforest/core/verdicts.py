"""An analyst's verdicts on some rows, and how they move the scores of rows like them."""

from dataclasses import replace
from typing import Self

import numpy as np

from sciforest.data.encoding import Encoded, Encoder
from sciforest.storage.tags import require, require_array, stored

MOST_VERDICTS = 5000
_NOISE = 0.1  # so that one wrong verdict is outvoted by its neighbours
_ODD = 2.0  # spreads from the median, past which a value is odd
_FAR = 2.0  # how far apart a gap or a rare category puts two rows
_RARE = 0.02
_FLAT_SPREAD = 1e-4  # any new value in a constant column is far out
_DAMPING, _LIFT, _SURE = 0.5, 6.0, 0.7


@stored("verdicts")
class Verdicts:
    """A Gaussian process on the judged rows' `points`; see docs/teaching.md."""

    centre: np.ndarray  # by feature
    spread: np.ndarray
    length: float
    ordinary: float  # the median score and the threshold, when the first verdict came
    threshold: float
    points: np.ndarray
    is_anomaly: np.ndarray
    weights: np.ndarray

    @classmethod
    def none(cls, encoder: Encoder, ordinary: float, threshold: float) -> Self:
        marks = encoder.percentiles
        marks = np.linspace(encoder.low, encoder.high, 101) if marks is None else marks.T
        marks = encoder.rescaled(marks).clip(-1e100, 1e100)
        inner, whole = marks[1:-1].std(axis=0), marks.std(axis=0)
        spread = np.where(inner > 0, inner, np.where(whole > 0, whole, _FLAT_SPREAD))
        usual = np.arcsinh((marks - marks[50]) / spread)[:, _is_number(encoder)]
        length = max(float(np.sqrt(3 * usual.var(axis=0).sum())), 1.0)
        nothing = np.zeros((0, 0)), np.zeros(0, bool), np.zeros(0)
        return cls(marks[50], spread, length, ordinary, threshold, *nothing)

    def adding(self, rows: Encoded, is_anomaly: np.ndarray) -> Self:
        """A later verdict on the same row replaces the earlier."""
        new = self._points(rows)
        points = np.concatenate([self.points.reshape(-1, new.shape[1]), new])
        latest = list({point.tobytes(): at for at, point in enumerate(points + 0.0)}.values())
        if len(latest) > MOST_VERDICTS:
            raise ValueError(f"that makes {len(latest):,} verdicts; the limit is {MOST_VERDICTS:,}")
        points, verdicts = points[latest], np.append(self.is_anomaly, is_anomaly)[latest]
        likeness = np.exp(-self._squares(points, points)) + _NOISE * np.eye(len(points))
        weights = np.linalg.solve(likeness, 2.0 * verdicts - 1)
        return replace(self, points=points, is_anomaly=verdicts, weights=weights)

    def votes(self, rows: Encoded) -> np.ndarray:
        """From -1 for a row like the dismissed ones to 1; 0 for a row unlike any."""
        points, votes = self._points(rows), np.empty(len(rows.X))
        for start in range(0, len(points), step := 1 + 2**18 // len(self.points)):
            squares = self._squares(points[start : start + step], self.points)
            # A judged row keeps its own verdict, whatever its neighbours say.
            own = 2.0 * self.is_anomaly[squares.argmin(axis=1)] - 1
            shared = (np.exp(-squares) @ self.weights).clip(-0.99, 0.99)
            votes[start : start + step] = np.where(squares.min(axis=1) < 1e-9, own, shared)
        return votes

    def _points(self, rows: Encoded) -> np.ndarray:
        encoder, n = rows.encoder, len(rows.X)
        z = ((rows.X - self.centre) / self.spread)[:, _is_number(encoder)].clip(-1e100, 1e100)
        # Ordinary differences count less in a wider table; what is odd counts in full.
        parts = [np.arcsinh(z) / self.length, np.arcsinh(z - z.clip(-_ODD, _ODD)) / 3]
        gaps = np.zeros((n, len(encoder.gap_share))) if rows.gaps is None else rows.gaps
        parts.append(gaps * (1 - encoder.gap_share) ** 4 * _FAR)
        for at, j in enumerate(encoder.schema.coded):
            if encoder.schema.kinds[j] == "category" and rows.codes is not None:
                # Each category points its own way, and a rare one lies far out.
                angles = np.outer(np.nan_to_num(rows.codes[:, at], nan=-2), [1.3, 2.1, 2.9])
                is_rare = np.zeros(n, bool) if rows.tails is None else rows.tails[:, j] < _RARE
                radius = np.where(is_rare, _FAR, 0.15)[:, None] / np.sqrt(3)
                parts += [radius * np.cos(angles), radius * np.sin(angles)]
        return np.hstack(parts)

    def _squares(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        squares = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
        return squares.clip(0, 700)

    def check(self) -> None:
        n, features = len(self.weights), self.centre.shape
        require_array(self.centre, np.float64, features, "centres")
        require_array(self.spread, np.float64, features, "spreads")
        require_array(self.points, np.float64, (n, self.points.shape[-1]), "judged rows")
        require_array(self.is_anomaly, np.bool_, (n,), "verdicts")
        require_array(self.weights, np.float64, (n,), "weights")
        require(n and (self.spread > 0).all() and 1 <= self.length < np.inf, "verdicts")
        require(np.isfinite([self.ordinary, self.threshold]).all(), "verdicts")


def heeded(scores: np.ndarray, votes: np.ndarray, ordinary: float, threshold: float) -> np.ndarray:
    """Votes against pull a score back to the ordinary; votes for add to it."""
    kept = np.exp(-np.square(votes.clip(None, 0) / _DAMPING)) * (votes > -0.8)
    unit = max(threshold - ordinary, 1e-3 * abs(threshold), 1e-9)
    lift, room = _LIFT * unit * np.square(votes.clip(0)), threshold - scores
    # A row passes the threshold only if it was nearly there and is very like a confirmed one.
    is_held = (room > 0) & (votes < 1) & (votes * (1 - room / unit) < _SURE)
    lift[is_held] *= room[is_held] / (room + lift)[is_held]
    return np.minimum(scores, ordinary) + kept * (scores - ordinary).clip(0) + lift


def _is_number(encoder: Encoder) -> np.ndarray:
    return np.array(encoder.schema.kinds)[encoder.schema.sources] != "category"
