"""How a column of categories becomes numbers."""

from functools import cached_property
from itertools import filterfalse, islice
from typing import Self

import numpy as np

from sciforest.data.frames import as_text
from sciforest.data.table import Column, Text
from sciforest.storage.tags import require, require_array, stored

COMMON_SHARE = 0.1  # enough rows in a subsample for a tree to model the category on its own


@stored("vocabulary")
class Vocabulary:
    """The categories of one training column, most frequent first. A gap is a category too."""

    labels: tuple[str | None, ...]
    counts: np.ndarray
    common_share: float = COMMON_SHARE
    # Good and Turing: new categories arrive about as often as ones seen once did.
    unseen_per_single: float = 0.5

    @classmethod
    def fit(cls, column: Text, where: str) -> Self:
        return cls.from_counts(count_categories(column), column.declared, where)

    @classmethod
    def from_counts(cls, counts: dict[str | None, int], declared: bool, where: str) -> Self:
        # Ties go by first appearance, so that renaming the categories changes nothing.
        if not declared:
            _refuse_numbers_as_text([name for name in counts if name is not None], where)
        labels = sorted(counts, key=counts.__getitem__, reverse=True)
        return cls(tuple(labels), np.array([counts[name] for name in labels], np.int64))

    def check(self) -> None:
        require_array(self.counts, np.int64, (len(set(self.labels)),), "category counts")
        require(len(self.counts) == len(self.labels) > 0, "categories")
        descending = (self.counts[:-1] >= self.counts[1:]).all()
        require(descending and 0 < self.counts[-1] <= self.counts[0] < 2**48, "category counts")
        require(0.01 <= self.common_share <= 1 and 0 <= self.unseen_per_single <= 1, "shares")

    @cached_property
    def _position(self) -> dict[str | None, int]:
        position = {name: at for at, name in enumerate(self.labels)}
        if set(self.labels) <= {"true", "false", None}:
            for word, digit in ("true", "1"), ("false", "0"):
                position[digit] = position.get(word, len(self.labels))
        return position

    def positions(self, column: Column) -> np.ndarray:
        """Each row's place in `labels`; one past the end for an unseen category."""
        column = as_text(column)
        unseen = len(self.labels)
        places = [self._position.get(name, unseen) for name in column.labels]
        return np.array(places, np.int32)[column.codes]

    @cached_property
    def features(self) -> np.ndarray:
        """Positions x features: rarity, then indicators that tell the common categories apart."""
        shares = self.counts / self.counts.sum()
        typical = self.counts[np.searchsorted(np.cumsum(shares), 0.5)]
        # Whole halvings only: chance differences between equally common categories are no signal.
        rarity = np.floor(np.log2(np.maximum(typical / self.counts, 1)))
        n_common = int(np.sum((rarity == 0) & (shares >= self.common_share)))
        known = np.column_stack([rarity, np.eye(len(shares), n_common)[:, 1:]])
        return np.vstack([known, known[-1]])  # unseen looks like the rarest; `tails` parts them

    @cached_property
    def tails(self) -> np.ndarray:
        """For each position, the share of training rows whose category is at least as rare."""
        ascending = self.counts[::-1]
        rows = np.cumsum(ascending)[np.searchsorted(ascending, self.counts, "right") - 1]
        unseen = np.count_nonzero(self.counts == 1) * self.unseen_per_single
        return np.append(rows, unseen) / self.counts.sum()


def count_categories(column: Text) -> dict[str | None, int]:
    """Rows per category, in order of first appearance."""
    first = np.full(len(column.labels), len(column))
    np.minimum.at(first, column.codes, np.arange(len(column)))
    per_code = np.bincount(column.codes, minlength=len(column.labels))
    present = np.argsort(first)[: np.count_nonzero(per_code)]
    counts: dict[str | None, int] = {}
    for code, total in zip(present.tolist(), per_code[present].tolist(), strict=True):
        name = column.labels[code]
        counts[name] = counts.get(name, 0) + total
    return counts


def _refuse_numbers_as_text(texts: list[str], where: str) -> None:
    words = list(islice(filterfalse(_is_number, texts), len(texts) // 5 + 1))
    if len(texts) - len(words) >= max(10, 0.8 * len(texts)):
        stray = f", beside {words[0]!r}" if words else ""
        raise ValueError(
            f"{where} holds numbers as text{stray}. Convert it to numbers or, if they are codes, "
            "to a categorical type"
        )


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
