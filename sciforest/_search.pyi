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

class Leaves:
    def __init__(self, points: np.ndarray, order: np.ndarray, nodes: np.ndarray) -> None: ...
    def nearest(self, X: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray, int]: ...
    def covering(
        self, X: np.ndarray, squared_radii: np.ndarray, weights: np.ndarray
    ) -> np.ndarray: ...
