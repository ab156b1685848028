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

figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.2), sharex=True, sharey=True)
for (title, extra), ax in zip(anomalies.items(), axes, strict=True):
    Y = np.sort(np.concatenate([bulk, extra]))
    ax.stairs([sd_gain(Y[:i], Y[i:]) for i in range(1, len(Y))], Y, baseline=None)
    for values, colour in (bulk, "0.6"), (extra, "C3"):
        ax.plot(values, np.full(len(values), -0.5), "|", color=colour)
    ax.axvline(best_split(Y)[1], color="k", linestyle="--", linewidth=1)
    ax.set(title=title, xlabel="Projection $Y$")
axes[0].set_ylabel("$Sd_{gain}$ of a cut")
