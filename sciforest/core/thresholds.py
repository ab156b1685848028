"""The one calibration: from the scores of ordinary rows to p-values and thresholds."""

import warnings
from collections.abc import Callable
from typing import Self

import numpy as np

from sciforest.storage.tags import require, require_array, stored

FALSE_ALARM_RATE = 0.01
LEAST_FINDING = 10.0  # nats
FINDING_RATE = 0.015
NORMAL_MODE = 0.15  # a group with this share of the rows is normal, however far it lies
_VALLEY = 8  # scores are at least so many times sparser in a valley than a tail would make them
_FAR = 3  # and the group beyond has its median this many tail scales above the valley's foot
_MOST_KNOTS = 256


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
        scores, first = np.unique(ascending, return_index=True)
        surprises = np.log((len(ascending) + 1) / (len(ascending) - first))
        scale = _tail_scales(_along(ascending[::-1], knee), np.zeros(1, int), is_surprise)[0]
        return cls(scores, surprises, knee, float(scale))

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


def ordinary(
    scores: np.ndarray,
    rescore: Callable[[np.ndarray], np.ndarray] | None = None,
    is_surprise: bool = False,
) -> np.ndarray:
    """Which rows lie in no far cluster, that is, beyond no valley in the scores.

    `rescore` gives some rows' scores with their zeros, flags and ratings at the usual values. A
    row that then falls back below the valley was set apart by those alone, and is ordinary.
    """
    order = np.argsort(-scores, kind="stable")
    places, n = _along(scores[order], _knee(scores, is_surprise)), len(scores)
    # By chance, a sample can hold less of a normal mode than its share.
    most = max(int(n > 5), int(NORMAL_MODE * n - 0.45 * n**0.5))
    n_far = 0
    while more := _beyond_valley(places[n_far:], most - n_far, is_surprise):
        n_far += more
    far = order[:n_far]
    if n_far and rescore:
        far = far[rescore(far) > scores[order[n_far]]]
    return np.bincount(far, minlength=n) == 0


def finding_bar(surprises: np.ndarray) -> float:
    """The surprise that makes a cell a finding. It is higher where odd cells are commonplace."""
    usual = Calibration.fit(surprises[ordinary(surprises, is_surprise=True)], is_surprise=True)
    return max(LEAST_FINDING, usual.threshold(FINDING_RATE))


def _beyond_valley(descending: np.ndarray, most: int, is_surprise: bool) -> int:
    """How many rows lie beyond the clearest valley, or 0 if there is none.

    In an exponential tail, the step from the k-th row to the next is its scale / k on average.
    """
    k = np.arange(1, most + 1)
    width = 1 + k // 8  # strays may lie within a valley
    foot = k - 1 + width
    scales = _tail_scales(descending, foot, is_surprise)
    sparseness = k * (descending[k - 1] - descending[foot]) / width / scales
    sparseness[descending[(k - 1) // 2] - descending[foot] < _FAR * scales] = 0
    if not most or sparseness.max() < _VALLEY:
        return 0
    best = sparseness.argmax()
    return int(k[best] + np.diff(descending[best : foot[best] + 1][: most - best + 1]).argmin())


def _tail_scales(descending: np.ndarray, tops: np.ndarray, is_surprise: bool) -> np.ndarray:
    """For the rows from each top on: the mean excess of their highest quarter over the next row."""
    counts = np.minimum(np.maximum((len(descending) - tops) // 4, 4), len(descending) - tops - 1)
    sums = np.append(0, np.cumsum(descending - descending[-1]))
    means = (sums[tops + counts] - sums[tops]) / counts.clip(1)
    return np.maximum(
        means - (descending[tops + counts] - descending[-1]), 1 if is_surprise else 1e-6
    )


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
