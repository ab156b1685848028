"""A blend's members when the user lists them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from sciforest.backends import Backend
from sciforest.blend.mixture import Member
from sciforest.core import outside
from sciforest.core.left_out import sample_rows
from sciforest.core.method import Method
from sciforest.core.model import Scorer
from sciforest.data.encoding import LARGEST, Encoded
from sciforest.data.source import Source
from sciforest.data.table import ALL


@dataclass(frozen=True)
class Outsider(Scorer):
    """A fitted detector of another make. It gets copies, since it may scale them in place."""

    detector: Any
    width: int

    @property
    def n_features(self) -> int:
        return self.width

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        if not len(rows.X):
            return np.empty(0)
        return _usable(outside.anomaly_score(self.detector, rows.X.copy()), self.detector)


def fit_member(detector: Any, source: Source, seed: int) -> tuple[Member, np.ndarray, np.ndarray]:
    """A fitted copy of the detector, and its scores for every row and for the sample as new."""
    detector = outside.seeded(clone(detector, safe=False), seed % 2**32)
    if isinstance(detector, Method):
        model, scores, calibrator = detector.learn(source)
        return replace(Member.of(model), name=type(detector).__name__), scores, calibrator.as_new
    X = source.take(ALL).X
    scores = _usable(outside.fit_score(detector, X.copy()), detector)
    outside.anomaly_score(detector, X[:1].copy())  # one that cannot score new rows fails now
    return (
        Member(type(detector).__name__, None, Outsider(detector, X.shape[1])),
        scores,
        scores[sample_rows(source)],
    )


def _usable(scores: Any, detector: Any) -> np.ndarray:
    scores = np.asarray(scores, np.float64)
    if np.isnan(scores).any():
        raise ValueError(f"the Blend's {type(detector).__name__} gave a score of NaN")
    return scores.clip(-LARGEST, LARGEST)
