from typing import Any

import numpy as np
from numpy.typing import NDArray

def optical_flow(
    first: NDArray[Any],
    second: NDArray[Any],
    method: str,
    out: NDArray[np.float32],
    error: NDArray[np.float32] | None,
) -> None: ...
