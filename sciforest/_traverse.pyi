from typing import Any

import numpy as np

def is_within(X: np.ndarray, bounds: bytes, most_rows: int) -> bool: ...

class Walker:
    def __init__(self, forest: Any, one_in: int | None = None) -> None: ...
    def path_lengths(self, X: np.ndarray, per_tree: bool) -> np.ndarray: ...

def blame(walker: Walker, size: np.ndarray, centres: np.ndarray, X: np.ndarray) -> np.ndarray: ...

class Attender:
    def __init__(self, attended: Any, key_of: np.ndarray) -> None: ...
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

def keys(
    X: np.ndarray,
    mean: np.ndarray,
    deviation: np.ndarray,
    leaf_rows: np.ndarray,
    leaf_sizes: np.ndarray,
    leaves_per_key: np.ndarray,
) -> np.ndarray: ...
