"""The blame for an extreme value, and for a broken correlation."""

import matplotlib.pyplot as plt
import numpy as np

from sciforest import SCiForest

X = np.random.default_rng(0).normal(size=(1000, 4))
X[:, 1] = X[:, 0] + X[:, 1] / 5
odd = {"Far out in c": [0, 0, 7, 0], "a and b disagree": [1.5, -1.5, 0, 0]}
shares = SCiForest(random_state=0).fit(X).explain(list(odd.values()))

figure, (by_b, by_c, bars) = plt.subplots(1, 3, figsize=(7.5, 2.5))
for ax, j, name in (by_b, 1, "b"), (by_c, 2, "c"):
    ax.scatter(X[:, 0], X[:, j], s=2, color="0.6", linewidths=0)
    for row in odd.values():
        ax.scatter(row[0], row[j])
    ax.set(xlabel="a", ylabel=name)
for offset, label, share in zip((-0.2, 0.2), odd, shares, strict=True):
    bars.bar(np.arange(4) + offset, share, 0.4, label=label)
bars.set(xticks=range(4), xticklabels=list("abcd"), ylabel="Share of the blame")
figure.legend(loc="outside upper center", ncols=2, frameon=False)
