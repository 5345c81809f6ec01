"""What every descriptor can do."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan import records
from hogscan._core import descriptor as _core
from hogscan.boxes import as_boxes
from hogscan.descriptors.stages import Stage
from hogscan.errors import ImageError
from hogscan.images import MAX_PIXELS, ImageLike, Pixels, load_image
from hogscan.records import Record, Size, SizeLike
from hogscan.threads import parallel_map

Features: TypeAlias = NDArray[np.float32]

MAX_WINDOW = 4096
_FARTHEST_POINT = 1e9


class Descriptor(Record, ABC):
    """An immutable recipe that turns an image into a grid of blocks, each with its features.

    Sizes are (width, height). Results are float32, indexed by row, column and feature.
    """

    border: ClassVar[str] = "replicate"

    @abstractmethod
    def stages(self) -> Stage:
        """This descriptor as a composition of the pipeline's stages."""

    @cached_property
    def extractor(self) -> "_core.Extractor":
        return _core.Extractor(json.dumps(self.stages().spec), self.border)

    @property
    def block_size(self) -> Size:
        """The pixels that one position of the grid stands for."""
        return self.extractor.layout[0]

    @property
    def grid_stride(self) -> Size:
        """The pixels between neighbouring positions of the grid."""
        return self.extractor.layout[1]

    def shape(self, size: SizeLike) -> tuple[int, int, int]:
        """The shape of the result for an image or window of `size`."""
        block, stride, features = self.extractor.layout
        sides = zip(records.size("the size", size, 0, 2**31), block, stride, strict=True)
        columns, rows = (max(0, (side - one) // step + 1) for side, one, step in sides)
        return rows, columns, features

    def __call__(self, image: ImageLike) -> Features:
        """The features of every block that fits in the image."""
        return self.extractor.dense(load_image(image, any_range=True))

    def batch(self, images: NDArray[Any] | Iterable[ImageLike]) -> Features:
        """The results for N images of one size, stacked. `images` is an array or a list."""
        batch: Pixels | list[Pixels]
        if isinstance(images, np.ndarray) and images.dtype.kind in "biufc":
            batch = _checked_stack(images)
            height, width = batch.shape[1:3]
        elif isinstance(images, str | bytes):
            raise TypeError("a batch is a list or an array of images, not one path")
        else:
            batch = _loaded(list(images))
            height, width = batch[0].shape[:2] if batch else self.block_size[::-1]
        return self.extractor.batch(batch, (width, height))

    def at(self, image: ImageLike, points: ArrayLike, window: SizeLike | None = None) -> Features:
        """The features of a window centred on each key point (x, y), to the nearest pixel.

        The window is one block unless given, and may run off the image.
        """
        window = self.block_size if window is None else _checked_window(window)
        centres = records.array(
            "points",
            np.reshape(points, (0, 2)) if np.size(points) == 0 else points,
            np.float64,
            (None, 2),
        )
        corners = np.floor(centres - np.divide(window, 2) + 0.5).clip(
            -_FARTHEST_POINT, _FARTHEST_POINT
        )
        return self.extractor.at(
            load_image(image, any_range=True), corners.astype(np.int32), window
        )

    def windows(self, image: ImageLike, boxes: ArrayLike, window: SizeLike) -> Features:
        """The features of each box (x0, y0, x1, y1), resampled to `window` as a scan does it.

        A box may run off the image. One whose x0 and x1 are swapped is mirrored.
        """
        pyramid = _core.Pyramid(load_image(image), [self.extractor])
        return self.extractor.crops(pyramid, as_boxes(boxes), _checked_window(window))


def _checked_window(window: SizeLike) -> Size:
    return records.size("the window", window, 1, MAX_WINDOW)


def _loaded(images: list[Any]) -> list[Pixels]:
    # Threads pay for decoding, but would only slow down the check of an array.
    each = map if all(isinstance(image, np.ndarray) for image in images) else parallel_map
    return list(each(lambda image: load_image(image, any_range=True), images))


def _checked_stack(stack: NDArray[Any]) -> Pixels:
    if stack.ndim != 3 and (stack.ndim != 4 or stack.shape[3] not in (1, 3, 4)):
        raise ImageError(f"a stack is N×H×W or N×H×W×C with C 1, 3 or 4, not {stack.shape}")
    if stack.dtype == np.uint8 or stack.size == 0:
        return stack.astype(np.uint8, copy=False)
    # As tall images, each well within the limit on pixels, so that many are checked at once.
    step = max(1, MAX_PIXELS // stack[0].size)
    runs = [stack[first : first + step] for first in range(0, len(stack), step)]
    tall = [load_image(run.reshape(-1, *run.shape[2:]), any_range=True) for run in runs]
    return (tall[0] if len(tall) == 1 else np.concatenate(tall)).reshape(stack.shape)
