"""What a reader learns of one image, and the sample that places its boxes on the real file."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from hogscan.boxes import Boxes
from hogscan.datasets.finder import ImageFinder, name_parts
from hogscan.datasets.parsing import number
from hogscan.datasets.sample import Sample
from hogscan.errors import DatasetError, ImageError
from hogscan.images import Pixels, image_header, image_size, load_image, upright_boxes

T = TypeVar("T")
Box = Sequence[float]
_NO_BOX = (np.nan,) * 4


@dataclass(slots=True)
class Record:
    """One image's annotations, as the file gives them."""

    name: str
    place: str
    """The file and record, for errors."""
    size: tuple[float, float] | None = None
    """The width and height that the file states."""
    units: Literal["upright", "stored", "relative"] = "upright"
    """Pixels after or before EXIF rotation, or shares of the upright width and height."""
    image_id: int | str | None = None
    boxes: list[Box] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    ignore: list[bool] = field(default_factory=list)
    parts: dict[str, dict[int, Box]] = field(default_factory=dict)

    def add(self, box: Box, label: str, ignore: bool = False) -> None:
        self.boxes.append(box)
        self.labels.append(label)
        self.ignore.append(ignore)

    def add_part(self, name: str, box: Box) -> None:
        """Gives the last object a part. Its second "hand" is called "hand 2"."""
        row, key, count = len(self.boxes) - 1, name, 1
        while row in self.parts.setdefault(key, {}):
            count += 1
            key = f"{name} {count}"
        self.parts[key][row] = box


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Tools write nothing or zero for a size that they do not know."""
    size = number(width or 0, "the image's width"), number(height or 0, "the image's height")
    return size if min(size) >= 1 else None


def bounding_box(points: Iterable[Sequence[Any]]) -> Box:
    corners = [(number(x, "a point's x"), number(y, "a point's y")) for x, y in points]
    if not corners:
        raise ValueError("the shape has no points")
    xs, ys = zip(*corners, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


class FileSample(Sample):
    """A sample whose image is looked for, and its header read, only when first needed.

    `stem` is that of the image's own annotation file. The two files get renamed together, which
    leaves a stale name inside, so an image with that stem comes first.
    """

    def __init__(self, record: Record, finder: ImageFinder, stem: str = "") -> None:
        rows = range(len(record.boxes))
        parts = {name: [of.get(row, _NO_BOX) for row in rows] for name, of in record.parts.items()}
        super().__init__(
            record.name,
            record.boxes,
            record.labels,
            record.ignore,
            parts=parts,
            image_id=record.image_id,
        )
        self._finder, self._place, self._stem = finder, record.place, stem
        self._size, self._units = record.size, record.units

    @cached_property
    def path(self) -> Path:
        if self._stem and name_parts(self.name)[-1:] != name_parts(self._stem):
            with suppress(FileNotFoundError):
                return self._finder.find(self._stem)
        try:
            return self._finder.find(self.name)
        except FileNotFoundError as error:
            raise DatasetError(f"{self._place}: {error}") from None

    def file(self) -> Path | None:
        with suppress(DatasetError):
            return self.path
        return None

    def load(self) -> Pixels:
        return self._read(load_image)

    def size(self) -> tuple[int, int]:
        return self._read(image_size)

    def _read(self, reader: Callable[[Path], T]) -> T:
        try:
            return reader(self.path)
        except ImageError as error:
            raise ImageError(f"{self._place}: {error}") from error

    def check_image(self) -> None:
        _ = self.path

    def _placed(self, boxes: Boxes) -> Boxes:
        if not len(boxes) or self._placement is None:
            return boxes
        (x_scale, y_scale), orientation, size = self._placement
        if x_scale == y_scale == orientation == 1:
            return boxes
        return upright_boxes(boxes * (x_scale, y_scale, x_scale, y_scale), orientation, size)

    @cached_property
    def _placement(self) -> tuple[tuple[float, float], int, tuple[int, int]] | None:
        """The scale to pixels, the orientation still to apply, and the upright size."""
        try:
            size, orientation = image_header(self.path)
        except (DatasetError, ImageError) as error:
            if self._units != "relative":
                return None  # Saved detections can be scored without the images.
            if isinstance(error, DatasetError):
                raise
            raise ImageError(f"{self._place}: {error}") from error
        if self._units == "relative":
            return size, 1, size
        stored = size[::-1] if orientation > 4 else size
        readings = [(size, 1), (stored, orientation)]
        if self._units == "stored":
            readings.reverse()
        for (width, height), turn in readings:
            if self._size is None:
                if (self._xyxy[:, 2:] <= (width + 1, height + 1)).all():
                    return (1, 1), turn, size
            elif scale := _scale(self._size, width, height):
                return scale, turn, size
        if self._size is None:
            return (1, 1), readings[0][1], size
        raise DatasetError(
            f"{self._place}: the boxes are for an image of {self._size[0]:g}×{self._size[1]:g}, "
            f"but {self.path} is {size[0]}×{size[1]}"
        )


def _scale(stated: tuple[float, float], width: int, height: int) -> tuple[float, float] | None:
    """The scale to an image of this size, if it has the stated shape, to within rounding."""
    x_scale, y_scale = width / stated[0], height / stated[1]
    same_shape = abs(x_scale / y_scale - 1) <= 1.5 / min(width, height, *stated)
    return (x_scale, y_scale) if same_shape else None
