from collections.abc import Mapping
from typing import Any

import numpy as np

def read_cells(
    text: str, separator: int, meanings: list[Mapping[str, float]], is_decimal: np.ndarray
) -> tuple[np.ndarray, None] | tuple[None, int]: ...
def instruction_sets() -> list[str]: ...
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

class Checker:
    def __init__(self, checks: Any) -> None: ...
    def surprises(self, cells: np.ndarray, each: bool) -> np.ndarray: ...
