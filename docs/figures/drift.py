"""A burst stays anomalous; a lasting shift is learned."""

import matplotlib.pyplot as plt
import numpy as np

from sciforest import StreamingAMCIForest

X = np.random.default_rng(0).normal(size=(32_000, 3))
X[9000:10_500] += 6
X[18_000:] += 6
stream = StreamingAMCIForest(random_state=0)
_, alarms = stream.process(X, return_alarms=True)

figure, (top, bottom) = plt.subplots(2, figsize=(7.5, 3.8), sharex=True)
shown = np.arange(0, len(X), 10)
top.scatter(shown, X[shown, 0], c=np.where(alarms[shown], "C3", "0.6"), s=3, linewidths=0)
top.set(ylabel="First column")
bottom.stairs(100 * alarms.reshape(-1, 250).mean(axis=1), range(0, len(X) + 1, 250), color="C3")
for refresh in stream.refreshes_:
    bottom.axvline(refresh.row, color="0.6", linewidth=0.6, linestyle=":")
bottom.set(xlabel="Row", ylabel="Alarms (%)")
