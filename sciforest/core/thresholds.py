"""The one calibration: from the scores of ordinary rows to p-values and thresholds."""

import warnings
from typing import Self

import numpy as np

from sciforest.backends.threads import pieces
from sciforest.data.table import draws
from sciforest.storage.tags import require, require_array, stored

FALSE_ALARM_RATE = 0.01
LEAST_FINDING = 10.0  # nats
FINDING_RATE, MOST_FINDINGS = 0.015, 0.035
NORMAL_MODE = 0.15  # a group with this share of the rows is normal, however far it lies
_VALLEY = 8  # scores are at least so many times sparser in a valley than a tail would make them
_FAR = 2.5  # and the group beyond has its median this many tail scales above the valley's foot
_RATING_LEVELS = 10
_MOST_KNOTS = 256
_FEATURES_IN_CACHE = 32


@stored("calibration")
class Calibration:
    """-ln p at some scores, straight lines between them, and an exponential tail past the last.

    That tail runs along arsinh(score / knee), which is nearly a logarithm, so that long tails are
    allowed for. With a knee of 0 it runs along the scores themselves.
    """

    scores: np.ndarray
    surprises: np.ndarray
    knee: float
    scale: float  # p falls by a factor of e over this length

    @classmethod
    def fit(cls, ordinary: np.ndarray, is_surprise: bool = False) -> Self:
        """Of n rows, a new one scores at least as high as the r-th with probability r / (n + 1)."""
        ascending, knee = np.sort(ordinary), _knee(ordinary, is_surprise)
        first = np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))
        surprises = np.log((len(ascending) + 1) / (len(ascending) - first))
        scale = _tail_scales(_along(ascending[::-1], knee), np.zeros(1, int))[0]
        return cls(
            ascending[first], surprises, knee, max(float(scale), 1.0 if is_surprise else 1e-6)
        )

    def thinned(self) -> Self:
        """With fewer knots, so that a model does not grow with its rows."""
        step = self.surprises[-1] / _MOST_KNOTS
        bands = np.diff(self.surprises // step, prepend=-1, append=np.inf) > 0
        kept = bands[:-1] | (np.diff(self.surprises, append=np.inf) > step)
        return type(self)(self.scores[kept], self.surprises[kept], self.knee, self.scale)

    def p_values(self, scores: np.ndarray) -> np.ndarray:
        past = _along(scores, self.knee) - _along(self.scores[-1], self.knee)
        surprises = np.interp(scores, self.scores, self.surprises) + past.clip(0) / self.scale
        return np.exp(-np.minimum(surprises, 700))

    def threshold(self, rate: float = FALSE_ALARM_RATE) -> float:
        """The score above which p is under `rate`."""
        wanted = -np.log(rate)
        threshold = np.interp(wanted, self.surprises, self.scores)
        if wanted > self.surprises[-1]:
            end = _along(threshold, self.knee) + self.scale * (wanted - self.surprises[-1])
            threshold = self.knee * np.sinh(min(end, 400)) if self.knee else end
        return float(threshold + 1e-9 * abs(threshold))  # rounding must not flag a tied row

    def check(self) -> None:
        for knots in self.scores, self.surprises:
            require_array(knots, np.float64, (self.scores.size,), "calibration")
            require(len(knots) and (np.diff(knots) > 0).all(), "calibration")
        require(self.surprises[0] > 0 and self.knee >= 0 and 0 < self.scale < np.inf, "calibration")


def far_rows(X: np.ndarray, is_measured: np.ndarray) -> np.ndarray:
    """Which rows lie in a far cluster: beyond a valley in their distances from the median row.

    Only features that vary freely count, since zeros, flags and ratings make no cluster.
    """
    n, measured = len(X), np.flatnonzero(is_measured)
    squares, jitter = np.zeros(n), draws(n) - 0.5
    for some in pieces(len(measured), _FEATURES_IN_CACHE):
        columns = np.sort(steps := X.T[measured[some]])
        rises = np.diff(columns)
        steps -= columns[:, [n // 2]]
        has_levels = np.count_nonzero(rises, axis=1) < min(_RATING_LEVELS, n // 4)
        is_free = ~has_levels & (2 * np.count_nonzero(steps, axis=1) > n)
        # Whole numbers are spread over their step, or each step would look like a valley.
        grain = np.where(rises > 0, rises, 1e100).min(axis=1, initial=1e100, keepdims=True)
        steps = abs(steps + grain * jitter)[is_free]
        steps /= np.partition(steps, at := int(0.8 * n))[:, [at]].clip(1e-100)
        squares += np.square(steps.clip(0, 1e100)).sum(axis=0)
    return beyond_valleys(np.arcsinh(20 * np.sqrt(squares)), 1e-6)


def finding_bar(surprises: np.ndarray) -> float:
    """The surprise that makes a cell a finding. It is higher where odd cells are commonplace."""
    gross = beyond_valleys(surprises, 1, MOST_FINDINGS)
    usual = Calibration.fit(surprises[~gross], is_surprise=True)
    return max(LEAST_FINDING, usual.threshold(max(FINDING_RATE - gross.mean(), FINDING_RATE / 3)))


def beyond_valleys(
    places: np.ndarray, least_scale: float, share: float = NORMAL_MODE
) -> np.ndarray:
    """Which places lie beyond a valley, and are under this share of all."""
    descending, n, n_far = np.sort(places)[::-1], len(places), 0
    # By chance, a sample can hold less of a normal mode than its share.
    most = max(int(n > 5), int(share * n - 3 * share * n**0.5))
    while more := _beyond_valley(descending[n_far:], most - n_far, least_scale):
        n_far += more
    return places > descending[n_far] if n_far else np.zeros(n, bool)


def _beyond_valley(descending: np.ndarray, most: int, least_scale: float) -> int:
    """How many rows lie beyond the clearest valley, or 0 if there is none.

    In an exponential tail, the step from the k-th row to the next is its scale / k on average.
    """
    k = np.arange(1, most + 1)
    width = 1 + k // 8  # strays may lie within a valley
    foot = k - 1 + width
    scales = _tail_scales(descending, foot).clip(least_scale)
    sparseness = k * (descending[k - 1] - descending[foot]) / width / scales
    is_far = descending[(k - 1) // 2] - descending[foot] >= _FAR * scales
    tightest = np.min(
        [descending[k * i // 4] - descending[k * i // 4 + width] for i in (1, 2, 3)], 0
    )
    is_dense = (width >= 8) & (descending[k - 1] - descending[foot] > _VALLEY * tightest)
    # A dense cluster needs to be neither so far nor so well parted.
    sparseness *= (is_far & (sparseness >= _VALLEY)) | (is_dense & (sparseness >= _VALLEY / 2))
    if not sparseness.any():
        return 0
    best = sparseness.argmax()
    return int(k[best] + np.diff(descending[best : foot[best] + 1][: most - best + 1]).argmin())


def _tail_scales(descending: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """For the rows from each top on: the mean excess of their highest quarter over the next row."""
    counts = np.minimum(np.maximum((len(descending) - tops) // 4, 4), len(descending) - tops - 1)
    sums = np.append(0, np.cumsum(descending - descending[-1]))
    means = (sums[tops + counts] - sums[tops]) / counts.clip(1)
    return means - (descending[tops + counts] - descending[-1])


def _knee(scores: np.ndarray, is_surprise: bool) -> float:
    sizes = np.sort(abs(scores))
    typical = sizes[int(0.8 * len(sizes))] or sizes[-1] or 1
    return 0.0 if is_surprise else max(float(typical) / 20, 1e-100)


def _along(scores: np.ndarray, knee: float) -> np.ndarray:
    return np.arcsinh(np.clip(scores, -1e200, 1e200) / knee) if knee else scores


def at_rate(found: tuple[float, int, int], n_rows: int, rate: float) -> float:
    """The threshold of a `cut`, with a warning if ties leave far fewer rows flagged than asked."""
    threshold, flagged, tied = found
    if flagged + 1 < 0.75 * rate * n_rows:
        warnings.warn(
            f"{tied} rows tie at the threshold and are not "
            f"flagged, so {flagged / n_rows:.2%} of the rows are flagged, not {rate:.2%}",
            stacklevel=4,
        )
    return threshold
