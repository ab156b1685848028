"""How each family of detectors ranks the plane around one sample."""

import matplotlib.pyplot as plt
import numpy as np

from sciforest import detectors

rng = np.random.default_rng(0)
along = rng.uniform(-1, 1, 70)
X = np.vstack(
    [
        rng.normal([-2.5, 2], 0.25, (100, 2)),
        rng.normal([2, 1.5], 0.9, (100, 2)),
        np.c_[2 * along - 1, -along - 2.5] + rng.normal(0, 0.04, (70, 2)),
        [[-1.3, 2.6], [-0.7, -1.9], [4, -3.5], [4.1, -3.3], [3.8, -3.4]],
    ]
)


def draw(models):
    axis = np.linspace(-4.7, 4.7, 80)
    plane = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    figure, axes = plt.subplots(1, len(models), figsize=(7.5, 0.6 + 6 / len(models)))
    for ax, (title, model) in zip(axes, models.items(), strict=True):
        scores = model.fit_score(X)
        rank = 100 * np.searchsorted(np.sort(scores), model.anomaly_score(plane)) / len(X)
        shading = ax.contourf(
            axis, axis, rank.reshape(80, 80), [0, 25, 50, 75, 90, 97, 100], cmap="Blues", alpha=0.6
        )
        ax.scatter(*X.T, s=2, color="k", linewidths=0)
        ax.scatter(*X[scores.argsort(kind="stable")[-5:]].T, s=14, color="darkorange", linewidths=0)
        ax.set(title=title, aspect="equal", xticks=[], yticks=[])
    figure.colorbar(shading, ax=axes, label="Rows that score lower (%)", shrink=0.8)


def clustering():
    draw(
        {
            "K-means, K = 3": detectors.KMeansOutlier(3, random_state=0),
            "LDCOF, K = 3": detectors.LDCOF(3, random_state=0),
        }
    )


def neighbours():
    draw({f"{name}, k = 10": getattr(detectors, name)(10) for name in ("KNN", "ODIN", "ORCA")})


def density():
    draw({"LOF, k = 10": detectors.LOF(10), "COF, k = 10": detectors.COF(10)})


def statistical():
    draw(
        {
            "HBOS, static bins": detectors.HBOS(),
            "HBOS, dynamic bins": detectors.HBOS(bins="dynamic"),
            "rPCA": detectors.RPCA(),
        }
    )


def angles():
    draw({"ABOD": detectors.ABOD(), "FastABOD, k = 20": detectors.FastABOD()})


def classification():
    draw(
        {
            "Plain": detectors.OneClassSVM(),
            "Plain, γ = 5": detectors.OneClassSVM(gamma=5.0),
            "Eta, γ = 5": detectors.OneClassSVM(gamma=5.0, variant="eta"),
        }
    )
