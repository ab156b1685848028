"""The paper's data sets, and made-up data for the figures that it describes only in words.

A source takes a seed last, and returns the rows and their labels.
"""

import numpy as np

from sciforest import datasets

Labelled = tuple[np.ndarray, np.ndarray]

GROUPS = ("c_g", "c_l", "c_n", "x_g", "x_l")  # Fig. 2's anomalies; a row's label counts from 1
CLUSTER_ROWS = 12
_CLUSTER_SPREAD = 0.03
_SPARSE_CENTRE, _SPARSE_RADIUS = np.array([6.0, 4.0]), 3
_MULCROSS_NORMAL_ROWS = 4096


def benchmark(name: str, seed: int) -> Labelled:
    """A set of Tables 1 and 3. Only Mulcross depends on the seed."""
    return datasets.make_mulcross(random_state=seed) if name == "Mulcross" else datasets.load(name)


def whitened_mulcross(seed: int) -> Labelled:
    return datasets.make_mulcross(whiten=True, random_state=seed)


def contaminated(n_clusters: int, a: float, seed: int) -> Labelled:
    """Fig. 6: two columns, with as many normal rows at every contamination level."""
    n = round(_MULCROSS_NORMAL_ROWS / (1 - a))
    return datasets.make_mulcross(n, 2, contamination=a, n_clusters=n_clusters, random_state=seed)


def _on_circle(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _beside_two_discs(rng: np.random.Generator, *groups: np.ndarray) -> Labelled:
    """500 normal rows fill the unit disc, and 500 more a wider one. Group i has label i."""
    dense, sparse = (
        np.sqrt(rng.random((500, 1))) * _on_circle(rng.uniform(0, 2 * np.pi, 500)) for _ in "ab"
    )
    parts = [np.vstack([dense, _SPARSE_CENTRE + _SPARSE_RADIUS * sparse]), *groups]
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _cluster(rng: np.random.Generator, centre: np.ndarray | tuple[float, float]) -> np.ndarray:
    return rng.normal(centre, _CLUSTER_SPREAD, (CLUSTER_ROWS, 2))


def four_kinds(seed: int) -> Labelled:
    """Fig. 2. The local clusters lie half a unit outside a disc, as does the local lone row."""
    rng = np.random.default_rng(seed)
    clusters = [_cluster(rng, centre) for centre in ((-2, 8), (-1.5, 0), (6, 0.5))]
    return _beside_two_discs(rng, *clusters, np.array([[10, -3]]), np.array([[0, 1.5]]))


def local_anomalies(kind: str, factor: float, seed: int) -> Labelled:
    """Fig. 7: twelve rows `factor` radii from the dense disc's centre, in random directions."""
    rng = np.random.default_rng(seed)
    places = factor * _on_circle(rng.uniform(0, 2 * np.pi, CLUSTER_ROWS))
    return _beside_two_discs(rng, _cluster(rng, places[0]) if kind == "clustered" else places)


# Fig. 3: the anomalies' count, mean and standard deviation, beside 240 standard normal values.
PROJECTIONS = {
    "(a) One anomaly": (1, 7, 0),
    "(b) A close cluster": (16, 3, 0.1),
    "(c) A far cluster": (16, 6, 0.3),
}


def projection(case: str, seed: int) -> Labelled:
    count, mean, sd = PROJECTIONS[case]
    rng = np.random.default_rng(seed)
    values = np.concatenate([rng.standard_normal(240), rng.normal(mean, sd, count)])
    return values, np.repeat([0, 1], [240, count])


def one_cluster(seed: int) -> Labelled:
    """Fig. 4: one subsample's worth of rows."""
    return datasets.make_mulcross(256, 2, corners=[[1, 1]], n_clusters=1, random_state=seed)
