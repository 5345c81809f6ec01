import numpy as np
from numpy.typing import NDArray

from hogscan._core.descriptor import Pyramid

def compare(
    first: tuple[Pyramid, NDArray[np.float64]],
    second: tuple[Pyramid, NDArray[np.float64]],
    size: tuple[int, int],
    method: str,
    with_error: bool,
) -> NDArray[np.float32]: ...
