import numpy as np
from numpy.typing import NDArray

from .descriptor import Pyramid
from .scan import Scanner

def responses(
    scanner: Scanner,
    pyramid: Pyramid,
    areas: NDArray[np.float64],
    places: tuple[int, int],
    stride: int,
) -> NDArray[np.float32]: ...
