"""An axis on which scores of any scale can be drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_LONGEST_LINEAR = 25  # in interquartile ranges


@dataclass(frozen=True)
class ScoreAxis:
    """Linear, unless a long tail would squeeze most rows into one bin.

    The axis is then linear within about `scale` of `centre`, and logarithmic beyond.
    """

    low: float
    high: float
    centre: float = 0.0
    scale: float | None = None

    @classmethod
    def covering(cls, scores: np.ndarray, *marks: float) -> "ScoreAxis":
        """An axis that suits these scores and reaches each of the marks."""
        scores = scores[np.isfinite(scores)]
        ends = np.append(scores, [mark for mark in marks if np.isfinite(mark)])
        low, high = (float(ends.min()), float(ends.max())) if len(ends) else (0.0, 0.0)
        if high - low <= 1e-12 * abs(high) or not len(scores):
            margin = abs(high) / 10 or 1
            return cls(low - margin, high + margin)
        first, median, third = np.quantile(scores, [0.25, 0.5, 0.75])
        spread = third - first
        if spread == 0 and (scores != median).any():
            spread = np.median(np.abs(scores[scores != median] - median))
        if spread == 0 or high - low <= _LONGEST_LINEAR * spread:
            return cls(low, high)
        return cls(low, high, float(median), float(max(spread, (high - low) * 1e-300)))

    @property
    def title(self) -> str:
        return "anomaly score" + (" (the tail is compressed)" if self.scale else "")

    def forward(self, scores: Any) -> Any:
        return np.arcsinh((scores - self.centre) / self.scale) if self.scale else scores

    def inverse(self, places: Any) -> Any:
        return self.centre + self.scale * np.sinh(places) if self.scale else places

    def position(self, scores: Any) -> Any:
        """From 0 at the low end to 1 at the high end. Infinite scores lie on the ends."""
        start, stop = self.forward(self.low), self.forward(self.high)
        return (self.forward(np.clip(scores, self.low, self.high)) - start) / (stop - start)

    def edges(self, n_bins: int) -> np.ndarray:
        """The scores that cut the axis into bins of equal width."""
        inner = np.linspace(self.forward(self.low), self.forward(self.high), n_bins + 1)[1:-1]
        return np.array([self.low, *self.inverse(inner), self.high])

    def histogram(self, scores: np.ndarray, n_bins: int) -> np.ndarray:
        bins = (self.position(scores) * n_bins).astype(np.intp)
        return np.bincount(np.minimum(bins, n_bins - 1), minlength=n_bins)

    def ticks(self) -> list[float]:
        """A few round scores, spread along the axis."""
        if not self.scale:
            step = _round_step((self.high - self.low) / 7)
            first, last = int(np.ceil(self.low / step)), int(np.floor(self.high / step))
            return [float(f"{i * step:.14g}") for i in range(first, last + 1)]
        # The roundest score in the middle half of each fifth of the axis.
        edges, ticks = self.edges(20), []
        for start, stop in zip(edges[1::4], edges[3::4], strict=True):
            step = 10.0 ** np.ceil(np.log10(max(abs(start), abs(stop))))
            while (tick := np.floor(stop / step) * step) < start and step > (stop - start) / 10:
                step /= 10
            ticks.append(float(f"{tick:.14g}"))
        return ticks


def tick_label(score: float) -> str:
    return f"{score:,.14g}" if score == 0 or 1e-4 <= abs(score) < 1e7 else _scientific(score)


def _scientific(score: float) -> str:
    return np.format_float_scientific(score, trim="-", exp_digits=1).replace("+", "")


def _round_step(least: float) -> float:
    power = 10.0 ** np.floor(np.log10(least))
    return next(float(m * power) for m in (1, 2, 5, 10) if m * power >= least)
