from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .descriptor import Extractor, Pyramid

class Scanner:
    def __init__(
        self,
        extractor: Extractor,
        templates: Sequence[tuple[tuple[int, int], NDArray[np.float32], float]],
    ) -> None: ...
    def scan(
        self,
        pyramid: Pyramid,
        scales: Sequence[float],
        stride: tuple[int, int],
        padding: tuple[int, int],
        floor: float,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]: ...
