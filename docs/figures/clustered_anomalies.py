"""How both forests rank the rows of a Mulcross sample."""

import matplotlib.pyplot as plt
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from sciforest import IForest, SCiForest
from sciforest.datasets import make_mulcross

X, y = make_mulcross(2000, 2, corners=[[1, 1], [-1, 1]], contamination=0.2, random_state=0)

figure, axes = plt.subplots(1, 2, figsize=(7.5, 3.5), sharey=True)
for ax, Forest in zip(axes, (IForest, SCiForest), strict=True):
    scores = Forest(random_state=0).fit_score(X)
    # The forests' scores differ in scale, so ranks are what can share a colour bar.
    rank = 100 * rankdata(scores) / len(X)
    dots = ax.scatter(*X.T, s=5, c=rank, cmap="coolwarm", vmin=0, vmax=100, linewidths=0)
    ax.set(title=f"{Forest.__name__}: AUC {roc_auc_score(y, scores):.2f}", aspect="equal")
figure.colorbar(dots, ax=axes, label="Rows that score lower (%)", shrink=0.85)
