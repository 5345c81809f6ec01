"""scikit-image's picture of the cells' histograms, pixel for pixel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def draw_cells(
    cells: NDArray[Any], cell: tuple[int, int], shape: tuple[int, ...]
) -> NDArray[np.float64]:
    """Adds a line through each cell for each bin, as bright as the bin's value."""
    rows, columns, bins = cells.shape
    radius = min(cell) // 2 - 1
    angles = np.pi * (np.arange(bins) + 0.5) / bins
    ys = np.arange(rows) * cell[0] + cell[0] // 2
    xs = np.arange(columns) * cell[1] + cell[1] // 2
    # A border of one pixel catches the lines that one-pixel cells draw off the image.
    picture = np.zeros((shape[0] + 2, shape[1] + 2))
    lines = zip(
        radius * np.cos(angles), radius * np.sin(angles), cells.transpose(2, 0, 1), strict=True
    )
    for dy, dx, values in lines:
        # Ends are truncated after the centre is added, so rounding can make cells' lines differ.
        tops, lefts = (ys - dy).astype(int), (xs + dx).astype(int)
        heights, widths = (ys + dy).astype(int) - tops, (xs - dx).astype(int) - lefts
        for height in np.unique(heights):
            for width in np.unique(widths):
                down, across = heights == height, widths == width
                y, x = _line(height, width)
                # `add.at` is for one-pixel cells too: only their lines meet.
                at = (tops[down, None, None] + y + 1) * picture.shape[1] + lefts[across, None] + x
                np.add.at(
                    picture.ravel(),
                    at.ravel() + 1,
                    values[down][:, across].astype(float).repeat(len(x)),
                )
    return picture[1:-1, 1:-1].copy()


def _line(*extents: int) -> list[NDArray[np.int_]]:
    """The offsets, along each axis, of the pixels of Bresenham's line."""
    length = max(map(abs, extents))
    steps = np.arange(length + 1)
    return [np.sign(n) * ((2 * abs(n) * steps + length) // max(2 * length, 1)) for n in extents]
