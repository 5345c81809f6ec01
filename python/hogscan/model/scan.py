"""The first stage: which levels to scan, and the hits that models find on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogscan import records
from hogscan._core import scan as _core
from hogscan.boxes import Boxes, sizes
from hogscan.descriptors.base import MAX_WINDOW
from hogscan.model.definition import MAX_UPSAMPLING, MIN_SCALE_STEP, Model
from hogscan.model.stage import Hits, Scene
from hogscan.records import Size, SizeLike


@dataclass(frozen=True)
class Search:
    """Where the caller wants a scan to look. None leaves a choice to the model."""

    min_height: float | None = None
    max_height: float | None = None
    stride: SizeLike | None = None
    scale_step: float | None = None

    def __post_init__(self) -> None:
        if self.min_height is not None:
            records.real("min_height", self.min_height, 1, 1e9)
        if self.max_height is not None:
            records.real("max_height", self.max_height, self.min_height or 1, math.inf)
        if self.stride is not None:
            vars(self)["stride"] = records.size("stride", self.stride, 1, MAX_WINDOW)
        if self.scale_step is not None:
            records.real("scale_step", self.scale_step, MIN_SCALE_STEP, 1000)


class ScoreMap(NamedTuple):
    """The windows of one level, by row and column."""

    scores: NDArray[np.float64]
    windows: Boxes
    """Each window's x0, y0, x1, y1 in the image, context included."""


def scan_settings(model: Model) -> tuple[object, ...]:
    """Models for which this is equal can share one pass over the pyramid."""
    return model.descriptor, model.stride, model.scale_step, model.first_scale, model.padding


class Scanner:
    """One pass over the pyramid, for models that have the same `scan_settings`."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.models = tuple(models)
        self._components = [component for model in models for component in model.components]
        self._heights = [component.height for component in self._components]
        self._floor = min(model.floor for model in models)
        templates = [(each.window, each.weights, each.bias) for each in self._components]
        self._scanner = _core.Scanner(models[0].descriptor.extractor, templates)

    def __call__(self, scene: Scene, search: Search = Search()) -> list[Hits]:
        """Each model's hits."""
        first, scales = self.models[0], self.scales(scene.size, search)
        stride = records.pair(search.stride or first.stride or first.descriptor.grid_stride)
        boxes, scores, which = self._scanner.scan(
            scene.pyramid, scales, stride, first.padding, self._floor
        )
        for index, component in enumerate(self._components):
            rows = which == index
            boxes[rows] = component.objects(boxes[rows])
        # Components of several heights share the levels, so some pass the limits at the ends.
        heights, slack = sizes(boxes)[:, 1], 1 + 1e-9
        wanted = heights * slack >= (search.min_height or 0)
        wanted &= heights <= (search.max_height or math.inf) * slack
        found, start = [], 0
        for model in self.models:
            end = start + len(model.components)
            rows = wanted & (which >= start) & (which < end) & (scores >= np.float32(model.floor))
            found.append(Hits(boxes[rows], scores[rows], which[rows] - start))
            start = end
        return found

    def score_map(self, scene: Scene, scale: float, stride: Size) -> ScoreMap:
        """Every window of one level, for a scanner of one component."""
        padding = self.models[0].padding
        windows, scores, _ = self._scanner.scan(scene.pyramid, [scale], stride, padding, -math.inf)
        rows = len(np.unique(windows[:, 1]))
        shape = (rows, len(scores) // max(rows, 1))
        return ScoreMap(scores.reshape(shape), windows.reshape(*shape, 4))

    def first_scale(self, search: Search) -> float:
        tallest = max(self._heights)
        if search.min_height is None:
            scale = self.models[0].first_scale
            # An upper limit alone, below the usual smallest size, can only mean that size.
            scale = min(scale, self._last_scale(search))
        else:
            scale = search.min_height / tallest
        if scale < 1 / MAX_UPSAMPLING:
            raise ValueError(
                f"this model finds objects from {tallest / MAX_UPSAMPLING:g} px tall: "
                f"an image is enlarged at most {MAX_UPSAMPLING} times"
            )
        return scale

    def scales(self, size: Size, search: Search) -> list[float]:
        """The factors by which the image is shrunk, until no window fits the padded level."""
        first, step = self.first_scale(search), search.scale_step or self.models[0].scale_step
        windows, image = np.array([each.window for each in self._components]), np.array(size)
        # The smallest window, in the image's pixels; a large `min_height` does not raise it.
        least = windows * min(first, max(self.models[0].first_scale, 1))
        if not (least <= image).all(axis=1).any():
            return []
        # However wide the padding, half of the window must be image.
        needed = np.maximum(windows - 2 * np.array(self.models[0].padding), windows / 2) - 0.5
        last = (image / np.maximum(needed, 0.5)).min(axis=1).max()
        last = min(last, self._last_scale(search))
        count = math.floor(math.log(last / first, step) + 1e-9) + 1
        return [first * step**level for level in range(count)]

    def _last_scale(self, search: Search) -> float:
        return (search.max_height or math.inf) / min(self._heights)
