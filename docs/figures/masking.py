"""A cluster of anomalies looks normal to a forest of its own."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import roc_auc_score

from sciforest import AMCIForest

X, blob = make_blobs(
    [600, 400, 35], centers=[[0, 0], [9, 1], [4, 9]], cluster_std=[1, 1, 0.4], random_state=0
)

figure, axes = plt.subplots(1, 2, figsize=(7.5, 3.2), sharey=True)
models = {"As published": AMCIForest.as_published, "Default": AMCIForest}
for ax, (title, make) in zip(axes, models.items(), strict=True):
    scores = make(random_state=0).fit_score(X)
    rank = 100 * np.argsort(np.argsort(scores)) / len(X)
    dots = ax.scatter(*X.T, c=rank, cmap="viridis_r", s=7, linewidths=0)
    ax.annotate("anomalies", (5, 9), (7, 9), arrowprops={"arrowstyle": "-"}, va="center")
    ax.set(title=f"{title}: AUC {roc_auc_score(blob == 2, scores):.2f}", aspect="equal")
figure.colorbar(dots, ax=axes, label="Rows that score lower (%)", shrink=0.85)
