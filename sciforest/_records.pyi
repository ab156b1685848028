from collections.abc import Mapping

import numpy as np

def read_cells(
    text: str, separator: int, meanings: list[Mapping[str, float]], is_decimal: np.ndarray
) -> tuple[np.ndarray, None] | tuple[None, int]: ...
