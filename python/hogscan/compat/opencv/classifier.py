"""An SVM's weights in OpenCV's order, and the windows that they score."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hogscan._core import scan as _scan
from hogscan.compat.opencv.settings import Settings, Spacing
from hogscan.images import Pixels
from hogscan.records import Size

Scored: TypeAlias = tuple[NDArray[np.int32], NDArray[np.float64]]

_VALUES_AT_ONCE = 1 << 22


class Classifier:
    def __init__(self, settings: Settings, vector: NDArray[np.float32]) -> None:
        """`vector` has been checked against `settings`, and may end in a bias."""
        self._settings, self.vector = settings, vector
        self._by_columns = vector[: settings.length]
        rows, columns, _ = settings.descriptor.shape(settings.winSize)
        self.weights = self._by_columns.reshape(columns, rows, -1).swapaxes(0, 1).ravel()
        """In the order of the native descriptor's blocks."""
        self.bias = float(vector[settings.length :].sum())
        template = (settings.winSize, self.weights, self.bias)
        self._scanner = _scan.Scanner(settings.descriptor.extractor, [template])

    def scan(
        self,
        pixels: Pixels,
        step: float,
        spacing: Spacing,
        floor: float,
        grouping: tuple[float, bool] | None,
    ) -> Scored:
        """The windows of all levels that score `floor` or more, as x, y, width and height."""
        levels = self._settings.levels((pixels.shape[1], pixels.shape[0]), step)
        plane = (self._scanner, self.weights, self.bias)
        return self._settings.engine.detect(pixels, plane, levels, spacing, floor, grouping)

    def at(self, pixels: Pixels, padding: Size, locations: Any, floor: float) -> Scored:
        """The locations whose windows fit the padded image and score `floor` or more."""
        corners, inside = self._settings.corners(locations, pixels, padding)
        corners = corners[inside]
        scores, step = np.empty(len(corners)), max(1, _VALUES_AT_ONCE // self.weights.size)
        for first in range(0, len(corners), step):
            some = corners[first : first + step]
            features = self._settings.engine.compute_at(pixels, padding, some, [True] * len(some))
            scores[first : first + step] = np.einsum("ij,j", features, self._by_columns)
        scores += self.bias
        return corners[scores >= floor], scores[scores >= floor]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._settings, self.vector)
