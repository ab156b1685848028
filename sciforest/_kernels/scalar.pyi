from collections.abc import Mapping

import numpy as np

def read_cells(
    text: str, separator: int, meanings: list[Mapping[str, float]], is_decimal: np.ndarray
) -> tuple[np.ndarray, None] | tuple[None, int]: ...
def instruction_sets() -> list[str]: ...
def is_within(X: np.ndarray, bounds: bytes, most_rows: int) -> bool: ...
def bin_counts(
    X: np.ndarray, copies: np.ndarray, edges: np.ndarray, bins_per_unit: np.ndarray
) -> np.ndarray: ...
def total_costs(
    X: np.ndarray,
    edges: np.ndarray,
    bins_per_unit: np.ndarray,
    costs: np.ndarray,
    outside_costs: np.ndarray,
) -> np.ndarray: ...
