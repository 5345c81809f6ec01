"""Putting pictures and captions together on a sheet."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

PAPER: Colour = (40, 40, 44)
GREEN: Colour = (0, 230, 90)
RED: Colour = (255, 70, 70)
GAP = 8


def captioned(picture: Image.Image, *lines: str, size: int = 13) -> Image.Image:
    """`picture` under lines of text. Those that are too long lose their middles."""
    font, leading = ImageFont.load_default(size), round(1.35 * size)
    sheet = Image.new("RGB", (picture.width, picture.height + leading * len(lines)), PAPER)
    sheet.paste(picture, (0, leading * len(lines)))
    for row, line in enumerate(lines):
        whole = text = "".join(each if each.isprintable() else "?" for each in line[-200:])
        kept = len(whole) // 2
        while kept > 1 and font.getlength(text) > picture.width:
            kept -= 1
            text = f"{whole[:kept]}...{whole[-kept:]}"
        ImageDraw.Draw(sheet).text((0, row * leading), text, "white", font)
    return sheet


def tiled(pictures: Sequence[Image.Image], columns: int, margin: int = 0) -> Image.Image:
    """The pictures in rows of `columns`."""
    rows = [pictures[first : first + columns] for first in range(0, len(pictures), columns)]
    tops = list(accumulate((max(p.height for p in row) + GAP for row in rows), initial=margin))
    lefts = [list(accumulate((p.width + GAP for p in row), initial=margin)) for row in rows]
    width = max(row[-1] for row in lefts)
    sheet = Image.new("RGB", (width - GAP + margin, tops[-1] - GAP + margin), PAPER)
    for row, top, starts in zip(rows, tops, lefts, strict=False):
        for picture, left in zip(row, starts, strict=False):
            sheet.paste(picture, (left, top))
    return sheet


def outline(picture: Image.Image, box: ArrayLike, colour: Colour, width: int = 1) -> None:
    x0, y0, x1, y1 = np.clip(box, -width - 1, max(picture.size) + width + 1).round().tolist()
    corners = (x0, y0, max(x0, x1 - 1), max(y0, y1 - 1))
    ImageDraw.Draw(picture).rectangle(corners, outline=colour, width=width)
