"""Moving a box to where its features say that the object is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hogscan._core import rescore as _core
from hogscan.boxes import Boxes, centres, from_centres, sizes
from hogscan.descriptors import Features
from hogscan.records import Record
from hogscan.rescoring.classifiers import parameters

Offsets = NDArray[np.float64]
"""n×4: shifts in x and y as shares of the width and height, then the logs of their growth."""

LARGEST_OFFSET = 0.5


def offsets_between(boxes: Boxes, targets: Boxes) -> Offsets:
    size = sizes(boxes)
    return np.hstack([(centres(targets) - centres(boxes)) / size, np.log(sizes(targets) / size)])


def moved(boxes: Boxes, offsets: Offsets) -> Boxes:
    size = sizes(boxes)
    return from_centres(centres(boxes) + offsets[:, :2] * size, size * np.exp(offsets[:, 2:]))


def reflected(offsets: Offsets, mirrored: bool | NDArray[np.bool_] = True) -> Offsets:
    """The offsets as they appear in a mirror."""
    return np.where(np.reshape(mirrored, (-1, 1)), offsets * (-1, 1, 1, 1), offsets)


@dataclass(frozen=True, eq=False)
class BoxRegression(Record):
    """Offsets as a linear function of a row of features."""

    weights: NDArray[np.float32]
    """4 × features."""
    bias: NDArray[np.float32]

    def __post_init__(self) -> None:
        self._settle(
            weights=parameters("the regression's weights", self.weights, (4, None)),
            bias=parameters("the regression's bias", self.bias, (4,)),
        )

    @property
    def length(self) -> int:
        return int(self.weights.shape[1])

    def __call__(self, rows: Features) -> Offsets:
        offsets = np.add(self._matrix.apply(rows), self.bias, dtype=np.float64)
        return np.clip(offsets, -LARGEST_OFFSET, LARGEST_OFFSET)

    @cached_property
    def _matrix(self) -> "_core.Matrix":
        return _core.Matrix(self.weights)
