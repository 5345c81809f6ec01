"""Two frames side by side: whether motion can be read between them, and what it is in a window."""

import json
import math

import numpy as np
from numpy.typing import NDArray

from hogscan._core import motion as _core
from hogscan.boxes import Boxes, sizes
from hogscan.descriptors import HOG
from hogscan.model import Scene
from hogscan.motion.base import Movement
from hogscan.records import Size

GREY = HOG(colour="grey")
"""A scene that is ready for this descriptor holds the grey pixels that motion is read from."""

_COARSE_PIXELS = 160 * 120
_CUT = 0.4
"""A mean fitting error above this share of the frame's contrast means that the scene has changed.
In the training videos it is under 0.1 between neighbouring frames, and over 0.5 between videos."""
_SPOTS = np.stack(np.meshgrid(np.linspace(0.3, 0.7, 3), np.linspace(0.15, 0.65, 5)), -1).reshape(
    -1, 2
)
"""Where in a box its shift is read: away from the edges, and from a person's legs."""


class FramePair:
    """A scene and the frame before it, with coarse flow that points back in time."""

    def __init__(self, scene: Scene) -> None:
        assert scene.previous is not None
        self._pyramids = scene.pyramid, scene.previous
        shrink = max(1.0, math.sqrt(math.prod(scene.size) / _COARSE_PIXELS))
        size = max(1, round(scene.size[0] / shrink)), max(1, round(scene.size[1] / shrink))
        whole = np.array([[0.0, 0.0, *scene.size]])
        planes = self._compare(whole, whole, size, "unregularised", True)[0]
        self._flow, self._size, self._step = (
            planes[2:4],
            size,
            np.maximum(np.divide(scene.size, size), 0.5),
        )
        self.is_cut = bool(planes[4].mean() > _CUT * planes[0].std())

    @classmethod
    def of(cls, scene: Scene) -> "FramePair | None":
        """The scene's pair, made once. None for a still image, a first frame, and after a cut."""
        if scene.previous is None:
            return None
        if cls not in scene.notes:
            scene.notes[cls] = cls(scene)
        pair: FramePair = scene.notes[cls]
        return None if pair.is_cut else pair

    def shifts(self, boxes: Boxes) -> Boxes:
        """What to add to each box to find its contents in the frame before."""
        spots = (boxes[:, None, :2] + sizes(boxes)[:, None] * _SPOTS) / self._step
        x, y = spots.clip(0, np.subtract(self._size, 1)).astype(int).T
        middle = np.sort(self._flow[:, y, x], axis=1)[:, len(_SPOTS) // 2].T
        return np.tile(middle * self._step, 2)

    def movement(
        self, windows: Boxes, shifts: Boxes, size: Size, method: str | None, with_error: bool
    ) -> Movement:
        """The motion that is left in each window, resampled to `size`, once its shift is undone."""
        planes = self._compare(windows, windows + shifts, size, method, with_error)
        return Movement(*planes.swapaxes(0, 1))

    def _compare(
        self, now: Boxes, before: Boxes, size: Size, method: str | None, with_error: bool
    ) -> NDArray[np.float32]:
        first, second = zip(self._pyramids, (now, before), strict=True)
        return _core.compare(first, second, size, json.dumps(method), with_error)
