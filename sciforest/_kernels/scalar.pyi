from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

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

class Splitter:
    def __init__(self, separator: int, width: int, quotes: bool, header: bytes) -> None: ...
    def split(self, data: bytes, start: int) -> tuple[bytes, int, int]: ...

class Cells:
    data: bytes
    starts: np.ndarray
    def __init__(self, data: bytes, width: int) -> None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice | np.ndarray) -> Cells: ...
    def texts(self, j: int) -> list[str]: ...
    def coded(self, j: int) -> tuple[np.ndarray, list[str]]: ...
    def numbers(self, columns: np.ndarray, marks: bytes) -> tuple[np.ndarray, bool]: ...

def delimited(parts: Sequence[Cells], separator: int, inert: Callable[[str], str]) -> bytes: ...

CONTEXT_SIZES: tuple[int, int, int]
MOST_SLOTS: int
MOST_SLOTS_A_DAY: int

def advance_context(
    times: np.ndarray,
    series: np.ndarray,
    X: np.ndarray,
    clocks: np.ndarray,
    tracks: np.ndarray,
    stores: np.ndarray,
    slots: np.ndarray,
    verdicts: np.ndarray,
    start: int,
) -> int: ...
