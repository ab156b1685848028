"""How the values of some rows differ from those of normal rows, one column at a time."""

from collections import Counter

import numpy as np
from scipy.special import ndtri

# Deviations are in standard deviations. Beyond this one, a value is simply far out.
FARTHEST = 8.0
_TAIL = 0.025
_MOST_CATEGORIES = 30


def _rarity(shares: np.ndarray | float) -> np.ndarray:
    """The deviation that this share of a normal distribution exceeds."""
    return np.minimum(-ndtri(np.asarray(shares) / 2), FARTHEST)


def _usual_range(normal: np.ndarray) -> tuple[float, float, float]:
    """The median between the two tail quantiles.

    Unflagged rows of a burst can fill a tail, so it may be only half as long again as the decile
    on its side suggests.
    """
    median = np.median(normal)
    tails = np.quantile(normal, [_TAIL, 1 - _TAIL]) - median
    limits = (np.quantile(normal, [0.1, 0.9]) - median) * 1.5 * ndtri(_TAIL) / ndtri(0.1)
    low, high = median + np.where((limits != 0) & (abs(limits) < abs(tails)), limits, tails)
    return low, median, high


class NumberContrast:
    """Numbers or date-times."""

    def __init__(self, normal: np.ndarray) -> None:
        self._is_time = normal.dtype.kind == "M"
        self._normal = normal
        numbers = self._numbers(normal)
        self._sorted = present = np.sort(numbers[~np.isnan(numbers)])
        self._gap_deviation = _rarity(1 - len(present) / len(numbers) if len(numbers) else 1)
        self._quantiles = _usual_range(present) if len(present) else None

    def _numbers(self, values: np.ndarray) -> np.ndarray:
        if not self._is_time:
            return values
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """Rows x 3: how far each value is above normal, below it, and how rare its gap is.

        Each side has its own scale, so a skewed column's usual tail does not look far out.
        """
        numbers = self._numbers(values)
        deviations = np.zeros((len(numbers), 3))
        deviations[np.isnan(numbers), 2] = self._gap_deviation
        if self._quantiles is None:
            deviations[~np.isnan(numbers), 0] = FARTHEST if len(self._normal) else 0
            return deviations
        low, median, high = self._quantiles
        with np.errstate(all="ignore"):
            for side, rows, edge in ((0, numbers > median, high), (1, numbers < median, low)):
                deviations[rows, side] = _rarity(2 * _TAIL) * abs(
                    (numbers[rows] - median) / (edge - median)
                )
        # A value that many normal rows have, such as the 0 of a count, is not unusual at all.
        ties = np.searchsorted(self._sorted, numbers, "right") - np.searchsorted(
            self._sorted, numbers
        )
        is_common = ties > 2 * _TAIL * len(self._sorted)
        deviations[is_common] = np.fmin(deviations[is_common], 1)
        return np.fmin(deviations, FARTHEST)

    def shared_deviation(self, values: np.ndarray) -> float:
        """How far out most of these values are, in one and the same direction."""
        return float(np.median(self.deviations(values), axis=0).max())

    def trait(self, values: np.ndarray) -> str:
        """A word or two on how these values differ, to follow the column's name."""
        side = np.median(self.deviations(values), axis=0).argmax()
        if side != 2 and self._quantiles is None:
            return "present"
        return (
            (("late", "early") if self._is_time else ("high", "low"))[side]
            if side < 2
            else "missing"
        )

    def typical(self, values: np.ndarray | None = None) -> tuple[str, str]:
        """The usual value and a remark on the others, for these rows or else the normal ones."""
        numbers = self._numbers(self._normal if values is None else values)
        present = numbers[~np.isnan(numbers)]
        if not len(present):
            return "missing" if len(numbers) else "", ""
        low, median, high = map(
            self._text, np.quantile(present, [0.05, 0.5, 0.95], method="nearest")
        )
        gaps = 1 - len(present) / len(numbers)
        if gaps > 0.5:
            return "missing", f"in {gaps:.0%}; otherwise about {median}"
        remarks = [f"({low} to {high})"] * (low != high) + [f"{gaps:.0%} missing"] * (gaps >= 0.01)
        return median, ", ".join(remarks)

    def _text(self, number: float) -> str:
        if self._is_time:
            return (
                str(np.datetime64(round(number), "s")).replace("T", " ").removesuffix(" 00:00:00")
            )
        return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:,.5g}"


class CategoryContrast:
    """Categories, with None for a gap."""

    def __init__(self, normal: np.ndarray) -> None:
        self._counts = Counter(normal.tolist())

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """Each row's rarity, under its own category. The least frequent ones share a place."""
        labels = values.tolist()
        common = Counter(labels).most_common(_MOST_CATEGORIES)
        places = {label: place for place, (label, _) in enumerate(common)}
        # Against the commonest category, so that none of many equally common ones is rare.
        most = max(self._counts.values(), default=0)
        shares = [self._counts[label] / most if most else 1 for label in labels]
        deviations = np.zeros((len(labels), len(places) + 1))
        columns = [places.get(label, len(places)) for label in labels]
        deviations[range(len(labels)), columns] = _rarity(np.array(shares))
        return deviations

    def shared_deviation(self, values: np.ndarray) -> float:
        return float(np.median(self.deviations(values).max(axis=1)))

    def trait(self, values: np.ndarray) -> str:
        ((label, count),) = Counter(values.tolist()).most_common(1)
        if count <= len(values) / 2:
            return "rare"
        return "missing" if label is None else f"= {label}"

    def typical(self, values: np.ndarray | None = None) -> tuple[str, str]:
        counts = self._counts if values is None else Counter(values.tolist())
        parts = [
            f"{'missing' if label is None else label[:40]} ({count / counts.total():.0%})"
            for label, count in counts.most_common(3)
        ]
        return "".join(parts[:1]), ", ".join(parts[1:])


Contrast = NumberContrast | CategoryContrast


def contrast_with(normal: np.ndarray) -> Contrast:
    return CategoryContrast(normal) if normal.dtype == object else NumberContrast(normal)
