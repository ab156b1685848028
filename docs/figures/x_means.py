"""Algorithm 1 and the default search on sixteen evenly spread blobs."""

from itertools import product

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

from sciforest import XMeans

X, _ = make_blobs(1600, centers=list(product(range(0, 40, 10), repeat=2)), random_state=0)

figure, axes = plt.subplots(1, 2, figsize=(7, 3.5), sharey=True)
models = {"As published": XMeans.as_published(), "Default": XMeans()}
for ax, (title, model) in zip(axes, models.items(), strict=True):
    ax.scatter(*X.T, c=model.fit(X).labels_, cmap="tab20", vmin=0, vmax=19, s=4, linewidths=0)
    ax.scatter(*model.cluster_centers_.T, marker="+", color="k")
    ax.set(title=f"{title}: K = {model.n_clusters_}", aspect="equal")
