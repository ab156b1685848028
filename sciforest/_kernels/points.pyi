import numpy as np

def extremes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
def is_within(X: np.ndarray, bounds: bytes) -> bool: ...
def distinct_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
def screened_nearest(
    X: np.ndarray,
    points: np.ndarray,
    upper: np.ndarray,
    slack: np.ndarray,
    limits: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray]: ...
def screened_covering(
    X: np.ndarray,
    points: np.ndarray,
    upper: np.ndarray,
    slack: np.ndarray,
    limits: np.ndarray,
    squared_radii: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray: ...

class Leaves:
    def __init__(self, points: np.ndarray, order: np.ndarray, nodes: np.ndarray) -> None: ...
    def nearest(self, X: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, int]: ...
    def covering(
        self, X: np.ndarray, squared_radii: np.ndarray, weights: np.ndarray
    ) -> np.ndarray: ...

def chaining_distances(X: np.ndarray, points: np.ndarray, neighbours: np.ndarray) -> np.ndarray: ...
def log_abof_among(X: np.ndarray, points: np.ndarray, neighbours: np.ndarray) -> np.ndarray: ...
def log_abof(X: np.ndarray, points: np.ndarray, copies: np.ndarray) -> np.ndarray: ...
def tail_lengths(
    X: np.ndarray,
    knots: np.ndarray,
    heights: np.ndarray,
    units: np.ndarray,
    normal_scores: np.ndarray | None = None,
) -> np.ndarray: ...
def landmark_distances(
    X: np.ndarray,
    centre: np.ndarray,
    scales: np.ndarray,
    groups: np.ndarray,
    nearest: np.ndarray | None = None,
) -> np.ndarray: ...
