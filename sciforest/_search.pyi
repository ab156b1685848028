import numpy as np

def distinct_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
def nearest(
    X: np.ndarray,
    points: np.ndarray,
    upper: np.ndarray,
    slack: np.ndarray,
    limits: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray]: ...
def covering(
    X: np.ndarray,
    points: np.ndarray,
    upper: np.ndarray,
    slack: np.ndarray,
    limits: np.ndarray,
    squared_radii: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray: ...
def closest(X: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
