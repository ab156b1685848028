"""Sd_gain at every cut of three one-dimensional samples."""

import matplotlib.pyplot as plt
import numpy as np

from sciforest.reference.sciforest import best_split, sd_gain

rng = np.random.default_rng(0)
bulk = rng.standard_normal(240)
anomalies = {
    "One far row": [7.0],
    "A far cluster": rng.normal(6, 0.3, 16),
    "A cluster at the edge": rng.normal(3, 0.1, 16),
}

figure, axes = plt.subplots(2, 3, figsize=(7.5, 3.2), sharex=True, sharey="row")
for (title, extra), (top, bottom) in zip(anomalies.items(), axes.T, strict=True):
    Y = np.sort(np.concatenate([bulk, extra]))
    top.hist([bulk, extra], np.arange(-3.5, 7.5, 0.25), stacked=True, color=["0.6", "C3"])
    top.set_title(title)
    bottom.stairs([sd_gain(Y[:i], Y[i:]) for i in range(1, len(Y))], Y, baseline=None)
    bottom.set_xlabel("Projection $Y$")
    for ax in (top, bottom):
        ax.axvline(best_split(Y)[1], color="k", linestyle="--", linewidth=1)
axes[0, 0].set_ylabel("Rows")
axes[1, 0].set_ylabel("$Sd_{gain}$ of a cut")
