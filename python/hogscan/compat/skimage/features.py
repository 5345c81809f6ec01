"""`skimage.feature.hog` as a setting of the pipeline."""

import json
import math
import operator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan import records
from hogscan._core import compat as _core
from hogscan.compat.skimage.picture import draw_cells
from hogscan.descriptors import stages

EPSILON = 1e-5
MAX_CELL = 2048
MAX_FEATURES = 1 << 14

_NORMS = ("L1", "L1-sqrt", "L2", "L2-Hys")
_READ_AS_IS = frozenset(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))
# The core's single precision holds the gradients of samples up to two to this power.
_LARGEST_EXPONENT = 48


def hog(
    image: ArrayLike,
    orientations: int = 9,
    pixels_per_cell: tuple[int, int] = (8, 8),
    cells_per_block: tuple[int, int] = (3, 3),
    block_norm: str = "L2-Hys",
    visualize: bool = False,
    transform_sqrt: bool = False,
    feature_vector: bool = True,
    *,
    channel_axis: int | None = None,
) -> Any:
    """The features that scikit-image's `hog` gives, and with `visualize` its picture too.

    Sizes are (rows, columns), and samples count at their face value. Features run by block row,
    block column, cell row, cell column and bin; `feature_vector=False` keeps those five axes.
    They are float32 for a float32 or float16 image, and otherwise float64.
    """
    samples = _samples(image, channel_axis)
    (cell_rows, cell_columns), (block_rows, block_columns) = pixels_per_cell, cells_per_block
    cell = (cell_rows, cell_columns)
    block = (operator.index(block_rows), operator.index(block_columns))
    bins, root = operator.index(orientations), bool(transform_sqrt)
    down, across = samples.shape[0] // cell_rows, samples.shape[1] // cell_columns
    if 0 <= down < block_rows or 0 <= across < block_columns:
        raise ValueError(
            "The input image is too small given the values of pixels_per_cell and "
            f"cells_per_block. It should have at least: {block_rows * cell_rows} rows and "
            f"{block_columns * cell_columns} cols."
        )
    if block_norm not in _NORMS:
        raise ValueError("Selected block normalization method is invalid.")
    blocks = _describe(samples, root, bins, cell, block, block_norm)
    features = blocks.ravel() if feature_vector else blocks.reshape(*blocks.shape[:2], *block, bins)
    if not visualize:
        return features
    cells = _describe(samples, root, bins, cell, (1, 1), "none")
    picture = draw_cells(cells, (int(cell_rows), int(cell_columns)), samples.shape[:2])
    return features, picture.astype(features.dtype, copy=False)


def _samples(image: ArrayLike, channel_axis: Any) -> NDArray[Any]:
    """A contiguous array with its channels last, in a type that the core reads."""
    samples = np.asarray(image)
    if channel_axis is not None:
        if not isinstance(channel_axis, int) and np.size(channel_axis) > 1:
            raise ValueError("only a single channel axis is currently supported")
        if channel_axis != -1:
            samples = np.moveaxis(samples, channel_axis, -1)
    if samples.ndim < 2:
        samples = np.atleast_2d(samples)
    if samples.dtype not in _READ_AS_IS:
        if samples.dtype.kind == "c":
            raise ValueError("complex valued input is not supported")
        samples = samples.astype(np.float32 if samples.dtype.char in "ef" else np.float64, "C")
    if samples.ndim != 2 + (channel_axis is not None):
        raise ValueError(
            "Only images with two spatial dimensions are supported. If using with "
            "color/multichannel images, specify `channel_axis`."
        )
    flags = samples.flags
    return samples if flags.c_contiguous and flags.aligned else samples.copy()


def _describe(
    samples: NDArray[Any],
    root: bool,
    bins: int,
    cell: tuple[int, int],
    block: tuple[int, int],
    norm: str,
) -> NDArray[Any]:
    blocks, spoilt = _compiled(bins, cell, block, norm, 1.0).describe(samples, root)
    if spoilt is None:
        return blocks
    # Some gradients are not finite, or too long. Scaling by a power of two changes no decision.
    samples = np.sqrt(samples) if root else samples
    peak = np.abs(samples[np.isfinite(samples)]).max(initial=0)
    if (gain := 2.0 ** (_LARGEST_EXPONENT - math.frexp(peak)[1])) < 1:
        descriptor = _compiled(bins, cell, block, norm, gain)
        blocks, spoilt = descriptor.describe(samples * gain, False)
        blocks /= gain if norm == "none" else 1
    if spoilt is not None:
        cells = np.zeros(np.add(blocks.shape[:2], block) - 1, bool)
        cells[tuple((spoilt // np.array(cell, np.uintp)).T)] = True
        blocks[np.lib.stride_tricks.sliding_window_view(cells, block).any(axis=(2, 3))] = np.nan
    return blocks


@lru_cache(64)
def _compiled(
    bins: int, cell: tuple[int, int], block: tuple[int, int], norm: str, gain: float
) -> "_core.Skimage":
    """The descriptor for samples that have been multiplied by `gain`."""
    rows, columns = records.size("pixels_per_cell", cell, 1, MAX_CELL)
    mean = stages.Term(0, np.full(columns, 1 / (rows * columns)), np.ones(rows))
    field = stages.binning(records.whole("orientations", bins, 1, MAX_FEATURES), False)
    steps = stages.norm_steps(norm, EPSILON * gain)[:1] + stages.norm_steps(norm, EPSILON)[1:]
    recipe = {
        "bins": bins,
        "pooling": stages.histograms(field, [mean], (columns, rows)).spec["histograms"]["pooling"],
        "block": records.size("cells_per_block", block, 1, MAX_CELL)[::-1],
        "steps": steps,
    }
    return _core.Skimage(json.dumps(recipe))
