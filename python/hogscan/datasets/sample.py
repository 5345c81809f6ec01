"""One labelled image or video frame."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan.boxes import DEFAULT_LABEL, Boxes, as_boxes, as_labels, sizes
from hogscan.files import PathLike
from hogscan.images import ImageLike, Pixels, image_size, load_image
from hogscan.video import VideoFrames

T = TypeVar("T", bound=np.generic)

ANY_LABEL = ""
"""The label of an ignore region that holds for objects of every label."""


class Frames(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> ImageLike: ...


@dataclass(frozen=True, eq=False)
class Clip:
    """A video sequence: a list of image files or arrays, or a `VideoFrames`."""

    name: str
    frames: Frames = field(repr=False)

    def __len__(self) -> int:
        return len(self.frames)

    def load(self, frame: int) -> Pixels:
        return load_image(self.frames[frame])


class Sample:
    """An image with its boxes. For a video frame, `image` is a `Clip` and `frame` its index.

    `labels` and `ignore` have one entry for each box, or one for all. `parts` gives, for each
    part's name, one row for each box: NaN where that object lacks the part.
    """

    def __init__(
        self,
        image: ImageLike | Clip,
        xyxy: ArrayLike = (),
        labels: ArrayLike = DEFAULT_LABEL,
        ignore: ArrayLike = False,
        *,
        name: str = "",
        parts: Mapping[str, ArrayLike] | None = None,
        frame: int | None = None,
        image_id: int | str | None = None,
        visibility: ArrayLike | None = None,
    ) -> None:
        self._image, self._xyxy = image, as_boxes(xyxy)
        count = len(self._xyxy)
        self.labels = as_labels(labels, count)
        self._ignore = _per_box(np.asarray(ignore, np.bool_), count, "ignore flags")
        self._parts = {
            part: np.asarray(boxes, np.float64).reshape(count, 4)
            for part, boxes in (parts or {}).items()
        }
        self._min_height = 0.0
        self.visibility: NDArray[np.float64] | None = None
        """The share of each object that is in view, where the format tells."""
        if visibility is not None:
            self.visibility = _per_box(np.asarray(visibility, np.float64), count, "visibilities")
        self.image_id = image_id
        """COCO's id of the image."""
        self.sequence = image if isinstance(image, Clip) else None
        self.frame = frame
        if self.sequence is not None:
            if frame is None or not 0 <= frame < len(self.sequence):
                raise ValueError(f"{self.sequence.name} has no frame with the index {frame}")
            name = name or f"{self.sequence.name}/{frame + 1:06d}"
        self.name = name or (os.fspath(image) if isinstance(image, str | os.PathLike) else "")

    @property
    def xyxy(self) -> Boxes:
        """n×4: the objects and the ignore regions, in the upright image's pixels."""
        return self._placed(self._xyxy)

    @property
    def parts(self) -> dict[str, Boxes]:
        return {part: self._placed(boxes) for part, boxes in self._parts.items()}

    @property
    def ignore(self) -> NDArray[np.bool_]:
        """Which boxes are ignore regions: neither objects to find nor background."""
        if not self._min_height:
            return self._ignore
        # Heights come from a subtraction, so one that is just enough may round to less.
        return self._ignore | (sizes(self.xyxy)[:, 1] < self._min_height - 1e-9)

    def objects(self, label: str) -> Boxes:
        """The boxes of the objects to find."""
        return self.xyxy.compress((self.labels == label) & ~self.ignore, axis=0)

    def ignore_regions(self, label: str) -> Boxes:
        """The ignore regions that hold for `label`."""
        relevant = (self.labels == label) | (self.labels == ANY_LABEL)
        return self.xyxy.compress(relevant & self.ignore, axis=0)

    def file(self) -> PathLike | None:
        """The image or video file that holds its pixels, if any."""
        image: object = self._image
        if isinstance(image, Clip):
            frames = image.frames
            image = frames.path if isinstance(frames, VideoFrames) else frames[self.frame or 0]
        return image if isinstance(image, str | os.PathLike) else None

    def load(self) -> Pixels:
        """The upright pixels, read afresh at each call."""
        if isinstance(self._image, Clip):
            return self._image.load(self.frame or 0)
        return load_image(self._image)

    def size(self) -> tuple[int, int]:
        """The upright width and height; for an image file, from its header alone."""
        if isinstance(self._image, str | os.PathLike):
            return image_size(self._image)
        height, width = self.load().shape[:2]
        return width, height

    def load_neighbour(self, step: int = -1) -> Pixels | None:
        """The frame `step` after this one. None for a still image, and past the video's ends."""
        if self.sequence is None or self.frame is None:
            return None
        index = self.frame + step
        return self.sequence.load(index) if 0 <= index < len(self.sequence) else None

    def check_image(self) -> None:
        """Raises an error if the annotations name an image that cannot be found."""

    def ignoring(self, boxes: NDArray[np.bool_]) -> Self:
        """This sample, with the boxes in this mask as ignore regions too."""
        changed = copy.copy(self)
        changed._ignore = self._ignore | boxes
        return changed

    def ignoring_below(self, min_height: float) -> Self:
        """This sample, with objects shorter than `min_height` pixels as ignore regions."""
        changed = copy.copy(self)
        changed._min_height = max(self._min_height, min_height)
        return changed

    def _placed(self, boxes: Boxes) -> Boxes:
        return boxes

    def __repr__(self) -> str:
        return f"Sample({self.name!r}, {len(self.labels)} boxes)"


def _per_box(values: NDArray[T], count: int, what: str) -> NDArray[T]:
    if values.shape not in ((), (count,)):
        raise ValueError(f"{count} boxes need as many {what}, not {values.size}")
    return values if values.ndim else values.repeat(count)
