"""Features and weights as stars of lines, each along the edges that it stands for."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from hogscan import records
from hogscan.descriptors import HOG, Descriptor, Features
from hogscan.detector import Detector
from hogscan.draw import layout
from hogscan.images import MAX_PIXELS, ImageLike, load_image, to_rgb8
from hogscan.model import Component, Model
from hogscan.records import Size

_GLYPH = 24
"""A star's side in the picture, unless the picture would then be longer than `_LONGEST`."""
_LONGEST = 2048
_CLOSEST = 4
_DIRECTIONS = 36


def draw_features(
    image: ImageLike,
    descriptor: Descriptor = HOG(),
    *,
    zoom: int | None = None,
    backdrop: float = 0.0,
) -> Image.Image:
    """The image's features, in a picture `zoom` times its size.

    backdrop: how brightly the image shows behind them, from 0 to 1.
    """
    pixels, backdrop = load_image(image), records.real("backdrop", backdrop, 0, 1)
    glyphs = _Glyphs(descriptor, (pixels.shape[1], pixels.shape[0]), zoom)
    (picture,) = glyphs.draw(np.abs(descriptor(pixels)), power=2)
    if not backdrop:
        return picture
    dimmed = Image.fromarray(to_rgb8(pixels)).point(lambda value: round(value * backdrop))
    return ImageChops.screen(dimmed.resize(picture.size, Image.Resampling.BICUBIC), picture)


def draw_weights(detector: Detector, *, zoom: int | None = None) -> Image.Image:
    """The edges that count for and against an object, in each component (Fig. 4.10).

    The green box is where the object lies in its window.
    """
    records.member("draw_weights", detector, Detector)
    pairs = [
        _weights(model, component, zoom)
        for model in detector.models
        for component in model.components
    ]
    return layout.tiled(pairs, math.ceil(math.sqrt(len(pairs))), layout.GAP)


def _weights(model: Model, component: Component, zoom: int | None) -> Image.Image:
    glyphs = _Glyphs(model.descriptor, component.window, zoom)
    weights = component.weights.reshape(model.descriptor.shape(component.window))
    pictures = glyphs.draw(np.maximum(weights, 0), np.maximum(-weights, 0))
    for picture in pictures:
        layout.outline(picture, np.multiply(component.box, glyphs.zoom), layout.GREEN)
    pair = layout.tiled(list(map(layout.captioned, pictures, ("for", "against"))), 2)
    return layout.captioned(pair, "{}, {} x {}".format(model.label, *component.window), size=15)


class _Axis(NamedTuple):
    """Where the stars lie along x or y, in the image's pixels."""

    spacing: float
    start: float
    stars: NDArray[np.intp]
    """The nearest star, by feature and block."""

    @classmethod
    def of(cls, offsets: NDArray[np.float64], block: int, stride: int, blocks: int) -> "_Axis":
        """About a star to a cell, on a lattice that keeps step with the blocks."""
        cell = min(block / len(np.unique(offsets.round(3))), max(stride, 2 * _CLOSEST))
        cell = max(cell, min(_CLOSEST, block))
        spacing = stride / round(stride / cell) if cell < stride else stride * round(cell / stride)
        # Stars lie either on the blocks' centres or between them.
        phase = 0.0 if np.cos(2 * np.pi * offsets / spacing).mean() > 0 else 0.5
        positions = (offsets[:, None] + stride * np.arange(blocks)) / spacing - phase
        stars = np.floor(positions + 0.5 + 1e-6).astype(np.intp)
        start = block / 2 + (stars.min() + phase - 0.5) * spacing
        return cls(spacing, start, stars - stars.min())


class _Glyphs:
    def __init__(self, descriptor: Descriptor, size: Size, zoom: int | None) -> None:
        records.member("descriptor", descriptor, Descriptor)
        places, (rows, columns, _) = descriptor.stages().places, descriptor.shape(size)
        blocks = max(columns, 1), max(rows, 1)
        self._x, self._y = map(
            _Axis.of, places.T[:2], descriptor.block_size, descriptor.grid_stride, blocks
        )
        steps = np.round(places[:, 2] / np.pi * _DIRECTIONS) % _DIRECTIONS
        directions, self._kinds = np.unique(steps, return_inverse=True)
        self._angles = directions * np.pi / _DIRECTIONS
        if zoom is None:
            zoom = max(1, min(round(_GLYPH / self._x.spacing), _LONGEST // max(*size, 1)))
        self.zoom = records.whole("zoom", zoom, 1, 64)
        self._size = (size[0] * self.zoom, size[1] * self.zoom)
        if math.prod(self._size) > MAX_PIXELS:
            raise ValueError(f"a zoom of {zoom} makes a picture of over {MAX_PIXELS:,} pixels")

    def draw(self, *maps: Features, power: int = 1) -> list[Image.Image]:
        """A picture of each map of values from 0 up, all on one scale of brightness."""
        stars = np.array([self._gather(each) for each in maps])
        white = np.quantile(stars[stars > 0], 0.998) if stars.any() else 1
        return [self._paint(np.minimum(each / white, 1) ** power) for each in stars]

    def _gather(self, values: Features) -> NDArray[np.float64]:
        """The mean of the values that fall on each line, by direction, row and column."""
        rows, columns = self._y.stars.max() + 1, self._x.stars.max() + 1
        totals, counts = np.zeros((2, len(self._angles), rows * columns))
        for feature, kind in enumerate(self._kinds):
            stars = (self._y.stars[feature, :, None] * columns + self._x.stars[feature]).ravel()
            totals[kind] += np.bincount(stars, values[..., feature].ravel(), rows * columns)
            counts[kind] += np.bincount(stars, minlength=rows * columns)
        means: NDArray[np.float64] = totals / np.maximum(counts, 1)
        return means.reshape(-1, rows, columns)

    def _paint(self, stars: NDArray[np.float64]) -> Image.Image:
        width, height = (math.ceil(axis.spacing * self.zoom) for axis in (self._x, self._y))
        canvas = np.zeros((stars.shape[1], height, stars.shape[2], width), np.uint8)
        for angle, strengths in zip(self._angles, stars.astype(np.float32), strict=True):
            line = _line(angle, width, height, alone=len(self._angles) == 1)
            lines = strengths[:, None, :, None] * line[:, None]
            np.maximum(canvas, lines.astype(np.uint8), out=canvas)
        picture = Image.fromarray(canvas.reshape(stars.shape[1] * height, -1))
        x, y = width / self._x.spacing, height / self._y.spacing
        onto = (x / self.zoom, 0, -self._x.start * x, 0, y / self.zoom, -self._y.start * y)
        placed = picture.transform(
            self._size, Image.Transform.AFFINE, onto, Image.Resampling.BILINEAR
        )
        return placed.convert("RGB")


def _line(angle: float, width: int, height: int, alone: bool) -> NDArray[np.float32]:
    """A white line at right angles to a gradient, or a dot for a feature with no direction."""
    y, x = np.mgrid[:height, :width] + 0.5 - np.array([height, width])[:, None, None] / 2
    side, radius = min(width, height), np.hypot(x, y)
    if np.isnan(angle):
        inside = side / (2 if alone else 9) - radius
    else:
        across = np.abs(x * np.cos(angle) + y * np.sin(angle))
        inside = np.minimum(max(side / 32, 0.5) - across, side / 2 - radius)
    line: NDArray[np.float32] = (255 * np.clip(inside + 0.5, 0, 1)).astype(np.float32)
    return line
