import numpy as np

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
