"""The scorer of a blend: its members on one scale."""

import numpy as np

from sciforest.backends import Backend
from sciforest.blend.checks import Checks
from sciforest.core.model import Expectation, Model, Scorer, Settings
from sciforest.core.thresholds import Calibration
from sciforest.data.encoding import LARGEST, Encoded, Encoder
from sciforest.reference.blend import calibrated, joined, with_findings
from sciforest.storage.tags import require, require_array, stored


@stored("member")
class Member:
    """One that is a detector in its own right has its settings, threshold and calibration."""

    name: str
    settings: Settings | None
    scorer: Scorer
    threshold: float | None = None
    calibration: Calibration | None = None

    @classmethod
    def of(cls, model: Model) -> "Member":
        return cls(model.title, model.settings, model.scorer, model.threshold, model.calibration)


@stored("findings")
class CellFindings:
    """A surprise above `bar` is a finding, and lifts its row's score past `line`."""

    checks: Checks
    bar: float
    line: float
    unit: float  # a surprise this far above the bar lifts the score by 1

    def check(self) -> None:
        require(1 <= self.bar < np.inf and abs(self.line) < np.inf and self.unit >= 1, "findings")


@stored("mixture")
class Mixture(Scorer):
    members: tuple[Member, ...]
    scales: np.ndarray  # the knees, centres and spreads, each per member
    consensus: float = 0.0  # the weight of the members' mean
    cells: CellFindings | None = None

    @property
    def explains(self) -> bool:
        return all(member.scorer.explains for member in self.members)

    @property
    def holds_rows(self) -> bool:
        return any(member.scorer.holds_rows for member in self.members)

    @property
    def slights_own_rows(self) -> bool:
        return any(member.scorer.slights_own_rows for member in self.members)

    @property
    def uses_blas(self) -> bool:  # type: ignore[override]
        return any(member.scorer.uses_blas for member in self.members)

    def scaled(self, raw: np.ndarray) -> np.ndarray:
        return calibrated(np.minimum(raw, LARGEST), *self.scales[:, :, None])

    def join(self, raw: np.ndarray, surprises: np.ndarray | None = None) -> np.ndarray:
        """Members x rows, with the cells last if their surprises are given."""
        z = joined(self.scaled(raw), self.consensus)
        if surprises is None or not (cells := self.cells):
            return z
        lifted = with_findings(z.max(axis=0), surprises, cells.bar, cells.line, cells.unit)
        return np.concatenate([z, lifted[None]])

    def _raw(self, rows: Encoded, backend: Backend) -> np.ndarray:
        if self.cells:  # the checks judge gaps and rare values, so the members need not
            rows = Encoded(rows.X, rows.encoder)
        return np.array([member.scorer.score(rows, backend) for member in self.members])

    def member_scores(self, rows: Encoded, backend: Backend) -> np.ndarray:
        surprises = self.cells.checks.score(rows, backend) if self.cells else None
        return self.join(self._raw(rows, backend), surprises)

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return self.member_scores(rows, backend).max(axis=0)

    def blame(self, rows: Encoded, backend: Backend) -> np.ndarray:
        z = self.scaled(self._raw(rows, backend))
        say = np.exp(z - z.max(axis=0))
        each = [member.scorer.blame(rows, backend) for member in self.members]
        shares = np.einsum("mr,mrc->rc", say / say.sum(axis=0), each)
        if not (cells := self.cells):
            return shares
        # A finding names its cell more surely than any view of the whole row can.
        weight = 0.9 * np.minimum(cells.checks.score(rows, backend) / cells.bar, 1)[:, None] ** 2
        return weight * cells.checks.blame(rows, backend) + (1 - weight) * shares

    def expectations(self, rows: Encoded, backend: Backend) -> list[dict[int, Expectation]]:
        if not self.cells:
            return super().expectations(rows, backend)
        return self.cells.checks.expectations(rows, backend)

    def check_columns(self, encoder: Encoder) -> None:
        for scorer in [m.scorer for m in self.members] + (
            [self.cells.checks] if self.cells else []
        ):
            scorer.check_columns(encoder)

    def check(self) -> None:
        require(self.members and 0 <= self.consensus <= 1, "members")
        require_array(self.scales, np.float64, (3, len(self.members)), "scales")
        knee, centre, spread = self.scales
        require(min(knee.min(), spread.min()) >= 1 / LARGEST, "scales")
        require(abs(centre).max() <= LARGEST, "scales")
