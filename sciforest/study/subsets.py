"""The labelled tables that a study runs on."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from sciforest.data.frames import as_table
from sciforest.data.table import Table, Text
from sciforest.datasets import Traffic
from sciforest.datasets.traffic import NORMAL
from sciforest.study.attacks import attack_model

FEWEST_PER_CLASS = 10


class Subset:
    """One labelled table of a study.

    Parameters
    ----------
    X : array, frame or dict of columns
        The features.
    y : array of shape (rows,)
        1 or True for an anomaly, 0 or False for a normal row. No detector sees it.
    dataset, attack, category : str
        The names under which its results are grouped.
    """

    def __init__(
        self, X: Any, y: Any, dataset: str = "data", attack: str = "any", category: str = "none"
    ) -> None:
        self.dataset, self.attack, self.category = str(dataset), str(attack), str(category)
        self._table = as_table(X)
        # Subsets of one data set share its table, and each takes its rows only while it runs.
        self._rows: np.ndarray | None = None
        labels = np.asarray(y)
        if labels.shape != (self._table.n_rows,):
            raise ValueError(
                f"y must have one label for each of {self._table.n_rows} rows, "
                f"but has shape {labels.shape}"
            )
        if len(strays := labels[~np.isin(labels, (0, 1))]):
            stray = strays[:1].tolist()[0]
            raise ValueError(f"y must be 1 for an anomaly and 0 for a normal row, not {stray!r}")
        self.y = labels.astype(bool)
        if self.y.all() or not self.y.any():
            lacking = "normal row" if self.y.any() else "anomaly"
            raise ValueError(f"{dataset} has no {lacking}, so detectors cannot be compared on it")

    def __repr__(self) -> str:
        size = f"{len(self.y):,} rows, {self.y.sum():,} anomalies"
        return f"<Subset {self.dataset}, {self.attack}: {size}>"

    def narrowed(self, rows: np.ndarray, attack: str, category: str) -> "Subset":
        """Some of the rows, under another name and without a copy of their features."""
        part = object.__new__(Subset)
        part.dataset, part.attack, part.category = self.dataset, attack, category
        part._table, part.y = self._table, self.y[rows]
        part._rows = rows if self._rows is None else self._rows[rows]
        return part

    def sample(self, size: int, seed: int) -> tuple[Table, np.ndarray]:
        """At most `size` rows and their labels, drawn from each class in proportion.

        A class keeps at least ten rows, or all it has, so that its metrics mean something.
        """
        if size >= len(self.y):
            return _take(self._table, self._rows), self.y
        normal, anomalous = np.flatnonzero(~self.y), np.flatnonzero(self.y)
        floor = min(FEWEST_PER_CLASS, size // 2)
        n_anomalous = max(round(size * self.y.mean()), min(floor, len(anomalous)))
        n_anomalous = min(n_anomalous, size - min(floor, len(normal)))
        # NumPy keeps RandomState's stream fixed, so a stored seed always means the same rows.
        shuffled = np.random.RandomState(seed).permutation
        drawn = shuffled(anomalous)[:n_anomalous], shuffled(normal)[: size - n_anomalous]
        rows = np.sort(np.concatenate(drawn))
        return _take(self._table, rows if self._rows is None else self._rows[rows]), self.y[rows]

    def fingerprint(self) -> str:
        """A SHA-256 of the features and labels as they are now."""
        table = _take(self._table, self._rows)
        digest = hashlib.sha256(repr((table.n_rows, table.names)).encode() + self.y.tobytes())
        for column in [table.data] if isinstance(table.data, np.ndarray) else table.data:
            if isinstance(column, Text):
                digest.update(repr(column.labels).encode())
            values = column.codes if isinstance(column, Text) else column
            digest.update(repr((values.dtype.str, values.shape)).encode())
            digest.update(np.ascontiguousarray(values).view(np.uint8).data)
        return digest.hexdigest()


def _take(table: Table, rows: np.ndarray | None) -> Table:
    if rows is None:
        return table
    if isinstance(table.data, np.ndarray):
        return replace(table, data=table.data[rows], n_rows=len(rows))
    data = [replace(c, codes=c.codes[rows]) if isinstance(c, Text) else c[rows] for c in table.data]
    return replace(table, data=data, n_rows=len(rows))


def attack_subsets(
    traffic: Traffic, *, name: str | None = None, paper_labels_only: bool = False
) -> list[Subset]:
    """Make one subset for each attack: its rows and all the normal ones, in their own order.

    Parameters
    ----------
    traffic : Traffic
        From an intrusion reader, or your own. A label that the attack model lacks is an attack of
        its own, in the category "none".
    name : str, optional
        What the results call the data set, if not ``traffic.name``.
    paper_labels_only : bool
        Leave out the KDD labels that the subsets of Falcão et al. leave out.
    """
    whole = Subset(traffic.X, traffic.y, name or traffic.name)
    model = {attack.label: attack for attack in attack_model() if attack.dataset == traffic.name}
    labels = np.asarray(traffic.labels)
    members: dict[tuple[str, str], np.ndarray] = {}
    for label in set(labels.tolist()) - {NORMAL}:
        attack = model.get(label)
        if attack and paper_labels_only and not attack.in_paper:
            continue
        key = (attack.name, attack.category) if attack else (str(label), "none")
        members[key] = members.get(key, ~whole.y) | (labels == label)
    return [whole.narrowed(np.flatnonzero(members[key]), *key) for key in sorted(members)]
