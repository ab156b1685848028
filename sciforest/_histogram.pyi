import numpy as np

def counts(
    X: np.ndarray, copies: np.ndarray, edges: np.ndarray, bins_per_unit: np.ndarray
) -> np.ndarray: ...
def total_costs(
    X: np.ndarray,
    edges: np.ndarray,
    bins_per_unit: np.ndarray,
    costs: np.ndarray,
    outside_costs: np.ndarray,
) -> np.ndarray: ...
