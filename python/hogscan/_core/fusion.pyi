from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Columns: TypeAlias = tuple[_Floats, _Floats, NDArray[np.intp]]

def mean_shift(settings: str, boxes: _Floats, scores: _Floats) -> _Columns: ...
def greedy(settings: str, boxes: _Floats, scores: _Floats) -> _Columns: ...
