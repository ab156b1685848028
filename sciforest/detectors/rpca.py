"""Robust principal components."""

import numpy as np
from scipy.linalg import blas, cholesky, lapack
from scipy.special import chdtri

from sciforest.backends import Backend
from sciforest.core import parameters
from sciforest.data.encoding import LARGEST
from sciforest.detectors.base import Measure, Measured, ScaledDetector
from sciforest.detectors.training import SMALLEST, Training, require_bounded, trimmed
from sciforest.reference import rpca
from sciforest.reference.rpca import FLAT, TRIMMED
from sciforest.storage.tags import stored

MAX_FEATURES = 10_000


@stored("rpca")
class Components(Measure):
    mean: np.ndarray
    axes: np.ndarray  # features x components, scaled so that the squares sum to the score

    @property
    def n_features(self) -> int:
        return len(self.mean)

    def score(self, Z: np.ndarray, backend: Backend) -> np.ndarray:
        if backend.is_reference:
            return np.array([rpca.rpca(x, self.mean, self.axes) for x in Z])
        return _squared_lengths((Z - self.mean) @ self.axes)

    def check(self) -> None:
        require_bounded(self.mean, (self.mean.size,), "mean")
        require_bounded(self.axes, (len(self.mean), self.axes.shape[-1]), "axes")


@parameters.declared
class RPCA(ScaledDetector):
    """Kwitt and Hofmann's robust principal components, after Shyu and others.

    The 2.5% of rows with the largest Mahalanobis distance are dropped, and the rest give the
    components. The score is Σ z²/λ over the χ² quantile at 0.975, so Gaussian rows pass 1 about
    that rarely. It misses anomalies between clusters, and needs many more rows than columns.

    Parameters
    ----------
    components : "all", "major" or "minor"
        Major components are the first that hold half the variance; minor ones each hold under a
        fifth of the mean.

    The other parameters are those of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import RPCA
    >>> RPCA().fit([[-1], [-1], [1], [1]]).anomaly_score([[0], [3]]).round(2)
    array([0.  , 1.79])
    """

    method_name = "rpca"

    components: str = "all"

    def measure(self, training: Training) -> Measured:
        components = parameters.choice("components", self.components, "all", "major", "minor")
        Z, copies = training.points, training.copies
        if Z.shape[1] > MAX_FEATURES:
            raise ValueError(f"RPCA takes at most {MAX_FEATURES:,} features, got {Z.shape[1]:,}")
        # The full distance is the same in any units, and standard ones round least.
        standard = self.scale or components == "all"
        if self.engine.is_reference:
            rows = training.point_of_row[rpca.trim(Z[training.point_of_row])]
            kept = np.bincount(rows, minlength=len(Z))
            mean, axes, q = rpca.components(Z[rows], components, standard)
            quantile = float(chdtri(q, TRIMMED))
            axes = (axes / np.sqrt(quantile)).clip(-LARGEST, LARGEST)
        else:
            kept = trimmed(_mahalanobis(Z, copies), copies, TRIMMED)
            if components == "all" and 3 * len(Z) < 2 * Z.shape[1]:
                mean, unit, axes, degrees = _whitening(Z, kept)
            else:
                mean, unit, covariance = _moments(Z, kept, standard)
                axes, degrees = _axes(covariance, components)
            quantile = float(chdtri(max(1, degrees), TRIMMED))
            axes /= np.sqrt(quantile) * unit[:, None]
            axes.clip(-LARGEST, LARGEST, axes)
        measure = Components(mean, axes)
        scores, n = measure.score(Z, self.engine), kept.sum()

        def left_out(points: np.ndarray) -> np.ndarray:
            """A row at squared distance D from n rows is at nD / (n - 1 - D) from the others."""
            D = (quantile * scores if components == "all" else _mahalanobis(Z, kept))[points]
            rise = n * D / np.maximum(n - 1 - D, FLAT * n) - D
            return scores[points] + np.where(kept[points] > 0, rise / quantile, 0)

        # No single row bends the major components.
        return Measured(measure, scores, None if components == "major" else left_out)


def _floor(variances: np.ndarray) -> float:
    return FLAT * variances[-1] if variances[-1] > SMALLEST else 1


def _axes(covariance: np.ndarray, components: str) -> tuple[np.ndarray, int]:
    """The chosen axes eᵢ / √λᵢ, and how many of them have variance."""
    variances, vectors = np.linalg.eigh(covariance)  # smallest first
    floor, chosen = _floor(variances), _choose(variances, components)
    axes = vectors[:, chosen] / np.sqrt(np.maximum(variances[chosen], floor))
    return axes, int(np.count_nonzero(variances[chosen] > floor))


def _whitening(
    Z: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """All of `_axes`, rotated, for fewer rows than columns. Only the rows' own span is solved."""
    mean, deviations = _weighted_deviations(Z, weights)
    unit = _units(mean, np.einsum("ij,ij->j", deviations, deviations), standard=True)
    deviations /= unit
    variances, vectors = np.linalg.eigh(deviations @ deviations.T)
    real = variances > (floor := _floor(variances))
    shrinking = (floor**-0.5 - variances[real] ** -0.5) / variances[real]
    spanned = deviations.T @ (vectors[:, real] * np.sqrt(shrinking))
    return mean, unit, np.eye(len(unit)) * floor**-0.5 - spanned @ spanned.T, int(real.sum())


def _weighted_deviations(Z: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares = weights / weights.sum()
    mean = (shares @ Z).clip(-LARGEST, LARGEST)
    deviations = Z - mean
    deviations *= np.sqrt(shares)[:, None]
    return mean, deviations


def _units(mean: np.ndarray, variances: np.ndarray, standard: bool) -> np.ndarray:
    sigma = np.sqrt(variances)
    return np.where(standard & (sigma > np.maximum(1e-12 * np.abs(mean), SMALLEST)), sigma, 1)


def _moments(
    Z: np.ndarray, weights: np.ndarray, standard: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, each column's unit, and the covariance in those units."""
    mean, deviations = _weighted_deviations(Z, weights)
    covariance = deviations.T @ deviations
    unit = _units(mean, covariance.diagonal(), standard)
    covariance /= unit
    return mean, unit, np.divide(covariance, unit[:, None], out=covariance)


def _mahalanobis(Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Squared distances by a Cholesky factor, which is quicker than eigenvectors."""
    mean, unit, correlation = _moments(Z, weights, standard=True)
    correlation.flat[:: len(unit) + 1] += FLAT * max(np.abs(correlation).sum(axis=0).max(), 1)
    axes = lapack.dtrtri(cholesky(correlation, check_finite=False))[0] / unit[:, None]
    return _squared_lengths(blas.dtrmm(1.0, axes, (Z - mean).T, trans_a=1, overwrite_b=1).T)


def _squared_lengths(z: np.ndarray) -> np.ndarray:
    z.clip(-LARGEST, LARGEST, z)
    return np.einsum("ij,ij->i", z, z)


def _choose(variances: np.ndarray, components: str) -> slice:
    """At least one of the components, which come smallest first."""
    if components == "major":
        return slice(-1 - np.argmax(variances[::-1].cumsum() >= variances.sum() / 2), None)
    if components == "minor":
        return slice(max(1, np.count_nonzero(variances < 0.2 * variances.mean())))
    return slice(None)
