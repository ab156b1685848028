import numpy as np

def draw_subsamples(
    seed: int, n_trees: int, n_rows: int, psi: int
) -> tuple[np.ndarray, np.ndarray]: ...
def grow_trees(
    X: np.ndarray,
    subsamples: np.ndarray,
    streams: np.ndarray,
    q: int,
    tau: int,
    height_limit: int,
    fair: bool,
) -> dict[str, np.ndarray]: ...
