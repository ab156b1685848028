"""The detectors that take part in a study, and their parameter grids."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

import sciforest
from sciforest.core import outside, parameters

K_VALUES = (1, 2, 3, 5, 10, 20, 50, 100)
# A variance needs several angles, so FastABOD's grid starts at three neighbours.
ANGLE_K_VALUES = (3, 5, 10, 15, 20, 30, 50, 100)
PSI_VALUES = (8, 16, 32, 64, 128, 256, 512, 1024)

_FAMILIES = {
    "Clustering": ("KMeansOutlier", "LDCOF"),
    "Neighbour-based": ("KNN", "ODIN", "ORCA"),
    "Density-based": ("LOF", "COF", "LocalOutlierFactor"),
    "Statistical": ("HBOS", "RPCA", "EllipticEnvelope"),
    "Angle-based": ("ABOD", "FastABOD"),
    "Classification": ("OneClassSVM", "OCSVM", "Blend"),
}
_PAPER_DETECTORS = (
    *("KMeansOutlier", "LDCOF", "KNN", "ODIN", "LOF", "COF"),
    *("HBOS", "RPCA", "ABOD", "FastABOD", "OneClassSVM"),
)


@dataclass
class Contender:
    """A detector and the settings to try it at.

    Parameters
    ----------
    detector : estimator
        One of this package's, or one in the style of scikit-learn or PyOD, or a pipeline that ends
        in one. It is copied for each run, and never fitted itself.
    grid : dict of str to list, optional
        Values to try, in every combination. By default it runs once, as it is.
    name, family : str, optional
        The names under which its results are grouped; by default these follow from its class.
    row_budget : int, optional
        It gets a stratified sample of a table with more rows. By default, the detector's own
        ``row_budget`` if it has one, and otherwise no limit.
    """

    detector: Any
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    name: str = ""
    family: str = ""
    row_budget: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.detector, type) or not hasattr(self.detector, "fit"):
            raise TypeError(f"expected a detector, such as IForest(), got {self.detector!r}")
        last = last_step(self.detector)
        kind = type(last).__name__
        self.name = self.name or kind
        usual = "Classification" if kind.endswith("Forest") else "Other"
        self.family = self.family or next((f for f in _FAMILIES if kind in _FAMILIES[f]), usual)
        if self.row_budget is None:
            self.row_budget = getattr(last, "row_budget", None)
        if self.row_budget is not None:
            self.row_budget = parameters.integer("row_budget", self.row_budget, 4)

    @classmethod
    def with_standard_grid(cls, detector: Any, **options: Any) -> "Contender":
        """Try eight values of ψ, k or K, whichever the detector has; else its one setting."""
        is_angular = type(detector).__name__ == "FastABOD"
        grids = {
            "max_samples": PSI_VALUES,
            "n_neighbors": ANGLE_K_VALUES if is_angular else K_VALUES,
            "n_clusters": K_VALUES,
        }
        own = [name for name in grids if name in _parameters(detector)]
        return cls(detector, {name: grids[name] for name in own[:1]}, **options)

    def configurations(self, n_rows: int, seed: int) -> Iterator[tuple[dict[str, Any], Any]]:
        """Each setting and a detector set to it, but for values of k or K that need more rows."""
        settings = list(ParameterGrid(dict(self.grid)))
        for setting in [s for s in settings if _fits(s, n_rows)] or settings:
            detector = clone(self.detector, safe=False)
            if setting:
                detector.set_params(**clone(setting, safe=False))
            yield setting, outside.seeded(detector, seed)


def paper_contenders() -> list[Contender]:
    """Return the twelve detectors of Falcão et al., each with its standard grid."""
    detectors = [getattr(sciforest.detectors, name)() for name in _PAPER_DETECTORS]
    return [Contender.with_standard_grid(d) for d in [*detectors, sciforest.IForest()]]


def default_contenders() -> list[Contender]:
    """Return the twelve detectors of Falcão et al. and SCiForest."""
    return [*paper_contenders(), Contender.with_standard_grid(sciforest.SCiForest())]


def last_step(detector: Any) -> Any:
    return last_step(detector[-1]) if isinstance(detector, Pipeline) else detector


def _parameters(detector: Any) -> dict[str, Any]:
    return detector.get_params() if hasattr(detector, "get_params") else {}


def _fits(setting: Mapping[str, Any], n_rows: int) -> bool:
    counts = (setting.get(name) for name in ("n_neighbors", "n_clusters"))
    return not any(isinstance(count, int) and count >= n_rows for count in counts)
