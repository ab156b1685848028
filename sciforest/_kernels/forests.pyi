from typing import Any

import numpy as np

from sciforest._tree import draw_subsamples as draw_subsamples
from sciforest._tree import grow_trees as grow_trees

class Walker:
    def __init__(self, forest: Any, one_in: int | None = None) -> None: ...
    def path_lengths(self, X: np.ndarray, per_tree: bool) -> np.ndarray: ...

def blame(walker: Walker, size: np.ndarray, centres: np.ndarray, X: np.ndarray) -> np.ndarray: ...

class Attender:
    def __init__(self, attended: Any) -> None: ...
    def inspect(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

class Router:
    def __init__(
        self,
        attenders: tuple[Attender, ...],
        factors: np.ndarray,
        centroids: np.ndarray,
        squared_radii: np.ndarray,
        scaled: bool,
    ) -> None: ...
    def lengths(self, X: np.ndarray) -> np.ndarray: ...

def attention_keys(
    X: np.ndarray,
    mean: np.ndarray,
    deviation: np.ndarray,
    leaf_rows: np.ndarray,
    leaf_sizes: np.ndarray,
    leaves_per_key: np.ndarray,
) -> np.ndarray: ...
def nearest(D: np.ndarray, mu: np.ndarray) -> np.ndarray: ...
def k_means(
    D: np.ndarray,
    start: np.ndarray,
    I_max: int,
    weights: np.ndarray | None = None,
    tolerance: float = -1,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
def group_totals(X: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray: ...
