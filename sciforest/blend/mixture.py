"""The scorer of a blend: its members on one scale."""

import numpy as np

from sciforest.backends import Backend
from sciforest.core.model import Model, Scorer, Settings
from sciforest.data.encoding import LARGEST, Encoded
from sciforest.reference.blend import calibrated
from sciforest.storage.tags import require, require_array, stored


@stored("member")
class Member:
    """One that is a detector in its own right has its settings and threshold."""

    name: str
    settings: Settings | None
    scorer: Scorer
    threshold: float | None = None

    @classmethod
    def of(cls, model: Model) -> "Member":
        return cls(model.title, model.settings, model.scorer, model.threshold)


@stored("mixture")
class Mixture(Scorer):
    members: tuple[Member, ...]
    scales: np.ndarray  # the knees, centres and spreads, each per member

    @property
    def n_features(self) -> int:
        return self.members[0].scorer.n_features

    @property
    def explains(self) -> bool:
        return all(member.scorer.explains for member in self.members)

    def scaled(self, raw: np.ndarray) -> np.ndarray:
        return calibrated(np.minimum(raw, LARGEST), *self.scales[:, :, None])

    def member_scores(self, rows: Encoded, backend: Backend) -> np.ndarray:
        """Members x rows."""
        return self.scaled(np.array([one.scorer.score(rows, backend) for one in self.members]))

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return self.member_scores(rows, backend).max(axis=0)

    def blame(self, rows: Encoded, backend: Backend) -> np.ndarray:
        z = self.member_scores(rows, backend)
        say = np.exp(z - z.max(axis=0))
        shares = [member.scorer.blame(rows, backend) for member in self.members]
        return np.einsum("mr,mrc->rc", say / say.sum(axis=0), shares)

    def check(self) -> None:
        require(len({member.scorer.n_features for member in self.members}) == 1, "members")
        require_array(self.scales, np.float64, (3, len(self.members)), "scales")
        knee, centre, spread = self.scales
        require(min(knee.min(), spread.min()) >= 1 / LARGEST, "scales")
        require(abs(centre).max() <= LARGEST, "scales")
