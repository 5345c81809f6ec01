from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hogscan._core.scan import Scanner

_Pair: TypeAlias = tuple[int, int]

class OpenCv:
    def __init__(self, recipe: str, window: _Pair) -> None: ...
    def compute(
        self, pixels: NDArray[Any], spacing: tuple[_Pair, _Pair]
    ) -> NDArray[np.float32]: ...
    def compute_at(
        self, pixels: NDArray[Any], padding: _Pair, corners: NDArray[np.int32], inside: list[bool]
    ) -> NDArray[np.float32]: ...
    def detect(
        self,
        pixels: NDArray[Any],
        classifier: tuple[Scanner, NDArray[np.float32], float],
        levels: list[tuple[float, _Pair]],
        spacing: tuple[_Pair, _Pair],
        floor: float,
        grouping: tuple[float, bool] | None,
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
    def gradient(
        self, pixels: NDArray[Any], before: _Pair, bins: NDArray[np.uint8]
    ) -> NDArray[np.float32]: ...

class Skimage:
    def __init__(self, recipe: str) -> None: ...
    def describe(
        self, pixels: NDArray[Any], root: bool
    ) -> tuple[NDArray[Any], NDArray[np.uintp] | None]: ...
