"""Detections drawn on their image."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from hogscan.boxes import Detections
from hogscan.images import ImageLike, load_image, to_rgb8

# Bright enough for black text.
_COLOURS = ((0, 230, 90), (255, 200, 0), (0, 200, 255), (255, 120, 200), (255, 140, 60))
_PIXELS_PER_LINE_WIDTH = 400


def draw_boxes(
    image: ImageLike, found: Detections, labels: tuple[str, ...] | None = None
) -> NDArray[np.uint8]:
    """An RGB copy of `image` with each box and its score.

    Where there are several labels, each has a colour and is written beside the score. Pass
    `detector.labels` to keep the colours the same from one image to the next.
    """
    canvas = to_rgb8(load_image(image))
    names = list(dict.fromkeys([*(labels or ()), *sorted(found.labels.tolist())]))
    line = max(2, round(max(canvas.shape[:2]) / _PIXELS_PER_LINE_WIDTH))
    for row in reversed(range(len(found))):  # The best ends on top.
        label = str(found.labels[row])
        colour = _COLOURS[names.index(label) % len(_COLOURS)]
        for part in () if found.parts is None else found.parts[row]:
            if not np.isnan(part).any():
                _outline(canvas, part, line // 2, colour)
        if corner := _outline(canvas, found.xyxy[row], line, colour):
            text = f"{label} " * (len(names) > 1) + f"{found.scores[row]:.2f}"
            _stick(canvas, _tag(text, 6 * line, colour), *corner)
    return canvas


def _outline(
    canvas: NDArray[np.uint8], box: NDArray[np.float64], line: int, colour: tuple[int, int, int]
) -> tuple[int, int] | None:
    """Draws the part of `box` that is in the picture, and returns its top left corner."""
    x0, y0, x1, y1 = box.clip(0, canvas.shape[1::-1] * 2).round().astype(int).tolist()
    inside = canvas[y0:y1, x0:x1]
    inside[:line] = inside[-line:] = inside[:, :line] = inside[:, -line:] = colour
    return (x0, y0) if inside.size else None


def _stick(canvas: NDArray[np.uint8], tag: NDArray[np.uint8], x: int, y: int) -> None:
    """Puts `tag` above the point, moved as far as it takes to stay in the picture."""
    height, width = tag.shape[:2]
    left, top = max(0, min(x, canvas.shape[1] - width)), max(0, y - height)
    place = canvas[top : top + height, left : left + width]
    place[:] = tag[: place.shape[0], : place.shape[1]]


@lru_cache(256)
def _tag(text: str, size: int, colour: tuple[int, int, int]) -> NDArray[np.uint8]:
    font, margin = ImageFont.load_default(size), size // 6
    tag = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, size + 2 * margin), colour)
    ImageDraw.Draw(tag).text((margin, 0), text, "black", font)
    return np.asarray(tag)
