"""How both forests rank the plane around a Mulcross sample."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import roc_auc_score

from sciforest import IForest, SCiForest
from sciforest.datasets import make_mulcross

X, y = make_mulcross(2000, 2, corners=[[1, 1], [-1, 1]], contamination=0.2, random_state=0)
axis = np.linspace(-4.5, 4.5, 90)
plane = np.stack(np.meshgrid(axis, axis), axis=-1)

figure, axes = plt.subplots(1, 2, figsize=(7.5, 3.5), sharey=True)
for ax, Forest in zip(axes, (IForest, SCiForest), strict=True):
    forest = Forest(random_state=0).fit(X)
    scores = forest.anomaly_score(X)
    # The forests' scores differ in scale, so ranks are what can share a colour bar.
    below = np.searchsorted(np.sort(scores), forest.anomaly_score(plane.reshape(-1, 2)))
    rank = 100 * below.reshape(plane.shape[:2]) / len(X)
    shading = ax.contourf(axis, axis, rank, levels=range(0, 101, 10), cmap="Blues", alpha=0.8)
    ax.scatter(*X[y == 0].T, s=1, color="k", linewidths=0)
    ax.scatter(*X[y == 1].T, s=2, color="orange", linewidths=0)
    ax.set(title=f"{Forest.__name__}: AUC {roc_auc_score(y, scores):.2f}", aspect="equal")
figure.colorbar(shading, ax=axes, label="Training rows that score lower (%)", shrink=0.85)
