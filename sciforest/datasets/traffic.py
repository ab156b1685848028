"""What every intrusion reader returns."""

import os
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FilePath = str | os.PathLike[str]
NORMAL = "normal"


def plain_word(cell: str) -> str:
    """A word without its letter case, its padding or the dot that ends a KDD label."""
    return unicodedata.normalize("NFKC", cell).strip().strip("'\"").lower().removesuffix(".")


@dataclass(frozen=True, eq=False)
class Traffic:
    """The labelled rows of one intrusion data set.

    Attributes
    ----------
    name : str
        The data set, such as "NSL-KDD".
    X : dict of str to ndarray
        The feature columns, as float64 or as text. Every detector takes this as it is.
    labels : ndarray of str
        For each row, "normal" or the publisher's name for its attack, in lower case.
    """

    name: str
    X: dict[str, np.ndarray]
    labels: np.ndarray

    @property
    def y(self) -> NDArray[np.int64]:
        """1 for an attack, 0 for a normal row."""
        return (self.labels != NORMAL).astype(np.int64)

    def __repr__(self) -> str:
        size = f"{len(self.labels):,} rows, {len(self.X)} columns, {self.y.sum():,} attacks"
        return f"<Traffic {self.name}: {size}>"
