"""What a second stage sees of a candidate."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hogscan import records
from hogscan._core import rescore as _core
from hogscan.boxes import Boxes, centres, from_centres, sizes
from hogscan.descriptors import Descriptor, Features
from hogscan.model import Scene
from hogscan.records import Record, Size

MAX_VIEW = 1024
MAX_VIEWS = 16
MAX_LENGTH = 2**20


@dataclass(frozen=True)
class View(Record):
    """A descriptor of the window resampled to `size`. A smaller size makes each cell cover more."""

    descriptor: Descriptor
    size: Size

    def __post_init__(self) -> None:
        records.member("descriptor", self.descriptor, Descriptor)
        self._settle(size=records.size("a view's size", self.size, 1, MAX_VIEW))


@dataclass(frozen=True)
class WindowFeatures(Record):
    """One row for each box: the blocks of every view, then the pixels of a thumbnail.

    context: the window's width and height as multiples of the box's. Boxes of every shape are
        stretched to the same views, so one classifier serves all of a model's components.
    thumbnail: the size of a small copy of the window. Each of its pixels gives its brightness, and
        red and blue less green as shares of that.
    """

    views: tuple[View, ...]
    context: tuple[float, float] = (1.0, 1.0)
    thumbnail: Size | None = None

    def __post_init__(self) -> None:
        context = records.array("context", self.context, np.float64, (2,)).tolist()
        self._settle(
            views=records.members("views", self.views, View, 1, MAX_VIEWS),
            context=tuple(records.real("context", side, 0.01, 100) for side in context),
        )
        if self.thumbnail is not None:
            self._settle(thumbnail=records.size("thumbnail", self.thumbnail, 1, MAX_VIEW))
        records.whole("the number of a window's features", self.length, 1, MAX_LENGTH)
        _ = self._extractor

    @property
    def descriptors(self) -> tuple[Descriptor, ...]:
        return tuple(view.descriptor for view in self.views)

    @cached_property
    def shapes(self) -> list[tuple[int, int, int]]:
        """The rows, columns and features of each map, in the order in which a row holds them."""
        shapes = [view.descriptor.shape(view.size) for view in self.views]
        return shapes + ([(*self.thumbnail[::-1], 3)] if self.thumbnail else [])

    @cached_property
    def length(self) -> int:
        return sum(map(math.prod, self.shapes))

    def __call__(
        self, scene: Scene, boxes: Boxes, mirrored: bool | NDArray[np.bool_] = False
    ) -> Features:
        """The row of each box, or of its mirror image."""
        size = sizes(boxes) * self.context
        size[:, 0] *= np.where(mirrored, -1, 1)
        return self._extractor.describe(scene.pyramid, from_centres(centres(boxes), size))

    @cached_property
    def _extractor(self) -> "_core.WindowFeatures":
        views = [(view.descriptor.extractor, view.size) for view in self.views]
        return _core.WindowFeatures(views, self.thumbnail or (0, 0))
