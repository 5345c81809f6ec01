from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .descriptor import Extractor, Pyramid

class WindowFeatures:
    def __init__(
        self, views: Sequence[tuple[Extractor, tuple[int, int]]], thumbnail: tuple[int, int]
    ) -> None: ...
    def describe(self, pyramid: Pyramid, windows: NDArray[np.float64]) -> NDArray[np.float32]: ...

class Matrix:
    def __init__(self, values: NDArray[np.float32]) -> None: ...
    def apply(self, rows: NDArray[np.float32]) -> NDArray[np.float32]: ...

class GaussianSvm:
    def __init__(
        self, vectors: NDArray[np.float32], weights: Sequence[float], gamma: float, bias: float
    ) -> None: ...
    def score(self, rows: NDArray[np.float32]) -> NDArray[np.float32]: ...

class Trees:
    def __init__(
        self,
        features: int,
        pairs: NDArray[np.uint32],
        thresholds: NDArray[np.float32],
        leaves: NDArray[np.float32],
        floors: NDArray[np.float32],
    ) -> None: ...
    def score(self, rows: NDArray[np.float32]) -> NDArray[np.float32]: ...
