"""Choose the number of clusters, by the paper's rule or by the best global BIC."""

import numpy as np

from sciforest.reference import xmeans as reference
from sciforest.reference.xmeans import Clusters, KMeans, Split, bic, try_split


def find_clusters(
    D: np.ndarray,
    K_min: int,
    K_max: int,
    I_max: int,
    past_refusals: bool,
    seed: int,
    k_means: KMeans,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cluster, and the centroids."""
    if not past_refusals or K_max == 1:
        return reference.x_means(D, K_min, K_max, I_max, seed, k_means)
    # Early splits may cut through a cluster, so go well past K_max and then mend by merging.
    pieces = k_means(D, _split_regardless(D, 2 * K_max, I_max, k_means), I_max)
    M = max(1, int(np.count_nonzero((D[0] != D).any(axis=0))))  # a constant is no dimension
    best = k_means(D, _best_merger(pieces, M, K_min, K_max), I_max)
    return best.labels, best.mu


def _split_regardless(D: np.ndarray, K: int, I_max: int, k_means: KMeans) -> np.ndarray:
    """Up to K centroids, always making the split that saves the most squared error."""
    members, mu = [D], [D[0]]
    splits: list[Split | None] = []
    savings: list[float] = []
    while len(mu) < K:
        for rows in members[len(splits) :]:
            splits.append(split := try_split(rows, I_max, k_means))
            savings.append(split.SSE - sum(split.children.errors.tolist()) if split else -np.inf)
        i = savings.index(max(savings))
        if not (split := splits.pop(i)):
            break
        rows, children = members.pop(i), split.children
        del mu[i], savings[i]
        members += [rows.compress(children.labels == side, axis=0) for side in (0, 1)]
        mu += list(children.mu)
    return np.array(mu)


def _best_merger(pieces: Clusters, M: int, K_min: int, K_max: int) -> np.ndarray:
    """Merge the cheapest pair again and again (Ward's rule); the centroids at the best BIC."""
    mu, sizes, SSE = pieces.mu.copy(), pieces.sizes.astype(float), pieces.errors.sum()
    alive = np.ones(len(mu), bool)

    def merging_costs(i: int) -> np.ndarray:
        added_error = ((mu - mu[i]) ** 2).sum(axis=1) * (sizes * sizes[i] / (sizes + sizes[i]))
        added_error[i] = added_error[~alive] = np.inf
        return added_error

    costs = np.array([merging_costs(i) for i in range(len(mu))])
    best, best_bic = pieces.mu, -np.inf
    for K in range(len(mu), K_min - 1, -1):
        if K_max >= K and (score := bic(sizes[alive], SSE, M)) >= best_bic:
            best, best_bic = mu[alive], score
        i, j = divmod(int(costs.argmin()), len(mu))
        SSE += costs[i, j]
        sizes[i] += sizes[j]
        mu[i] += (mu[j] - mu[i]) * (sizes[j] / sizes[i])
        alive[j] = False
        costs[j] = costs[:, j] = np.inf
        costs[i] = costs[:, i] = merging_costs(i)
    return best
