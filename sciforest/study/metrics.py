"""The threshold and the metrics of Falcão et al., with MCC and average precision."""

import math
from typing import NamedTuple

import numpy as np

from sciforest.core.metrics import ranking_metrics as ranking_metrics


class Counts(NamedTuple):
    """Rows by truth and verdict. A ratio that would be 0/0 is 0."""

    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, y: np.ndarray, flagged: np.ndarray) -> "Counts":
        """Count with anomalies, where `y` is true, as the positive class."""
        tn, fp, fn, tp = np.bincount(2 * np.asarray(y, np.intp) + flagged, minlength=4).tolist()
        return cls(tp, fp, fn, tn)

    def normal_as_positive(self) -> "Counts":
        """The same verdicts, counted as in the runs that Falcão et al. published."""
        return Counts(*reversed(self))

    @property
    def precision(self) -> float:
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def false_positive_rate(self) -> float:
        return _ratio(self.fp, self.fp + self.tn)

    @property
    def accuracy(self) -> float:
        return _ratio(self.tp + self.tn, sum(self))

    @property
    def mcc(self) -> float:
        """Matthews correlation coefficient: 0 for any constant verdict."""
        tp, fp, fn, tn = self
        return _ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))

    def f_score(self, beta: float = 1) -> float:
        """F-beta, which weighs recall `beta` times as much as precision."""
        weight = beta**2
        return _ratio((1 + weight) * self.tp, (1 + weight) * self.tp + weight * self.fn + self.fp)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def interquartile_threshold(scores: np.ndarray) -> float:
    """Return Q3 + 1.5·IQR. A row is flagged if it scores above this."""
    q1, q3 = np.quantile(scores, [0.25, 0.75])
    return float(q3 + 1.5 * (q3 - q1))


def settings_auc(counts: list[Counts]) -> float:
    """The area under a ROC curve with one point per parameter setting (Falcão et al., §5.2)."""
    points = sorted([(0, 0), *((c.false_positive_rate, c.recall) for c in counts), (1, 1)])
    x, y = np.transpose(points)
    return float(np.trapezoid(y, x))
