"""The calibrated score of each of Blend's members, and the highest of them."""

import matplotlib.pyplot as plt
import numpy as np

from sciforest import Blend

rng = np.random.default_rng(0)
angles = rng.uniform(0, 1.5 * np.pi, 1000)
arc = 2 * np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.15, (1000, 2))
anomalies = np.vstack([rng.normal([3.2, -3], 0.08, (25, 2)), [[0, 0], [-3.4, 3.2], [0.3, 3.6]]])
blend = Blend(random_state=0).fit(np.vstack([arc, anomalies]))

ticks = np.linspace(-4, 4, 90)
z = blend.member_scores(np.dstack(np.meshgrid(ticks, ticks)).reshape(-1, 2))
maps = {**dict(zip(blend.member_names_, z.T, strict=True)), "Blend": z.max(axis=1)}

figure, axes = plt.subplots(2, 4, figsize=(7.6, 3.9))
for ax, (name, scores) in zip(axes.flat, maps.items(), strict=True):
    grid = scores.reshape(len(ticks), -1)
    image = ax.imshow(grid, "Blues", vmin=0, vmax=8, origin="lower", extent=(-4, 4, -4, 4))
    ax.contour(ticks, ticks, grid, [blend.threshold_], colors="k", linewidths=0.7)
    ax.plot(*arc[::4].T, ".", color="0.45", markersize=1)
    ax.plot(*anomalies.T, ".", color="C1", markersize=4)
    ax.set(title=name, xticks=[], yticks=[])
figure.colorbar(image, ax=axes, label="score", shrink=0.6, extend="both")
