"""The stages of the core's one pipeline. Each descriptor is a short composition of them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hogscan.records import Size

Json: TypeAlias = dict[str, Any]
Weights: TypeAlias = NDArray[np.float64]

NORMS = ("L2-Hys", "L2", "L1", "L1-sqrt", "none")
HYSTERESIS_CLIP = 0.2
MAX_BLOCK = 2048
MAX_OVERLAP = 2**22
"""The most features in all the blocks that cover one pixel. It bounds time and memory for a row."""


class Field(NamedTuple):
    """What pixels vote with, and the direction of each bin's centre in radians."""

    spec: Json
    angles: NDArray[np.float64]


class Stage(NamedTuple):
    """A tree of stages, and what its features stand for."""

    spec: Json
    stride: Size
    places: NDArray[np.float64]
    """For each feature: x and y from its block's centre, and its gradient's direction or NaN."""


class Term(NamedTuple):
    """Adds the outer product of `y` and `x` to the weights of `cell`."""

    cell: int
    x: Weights
    y: Weights


def binning(
    bins: int,
    signed: bool,
    *,
    centre: float = 0.5,
    interpolate: bool = True,
    strength: str | Json = "magnitude",
) -> Field:
    """Orientation bins, the first of which has its centre `centre` bins from angle 0."""
    spec = {"bins": bins, "signed": signed, "centre": centre}
    angles = (np.arange(bins) + centre) * (2 if signed else 1) * np.pi / bins
    if bins == 1:
        angles[:] = np.nan
    return Field(spec | {"interpolate": interpolate, "strength": strength}, angles)


def gradient(
    bins: Field,
    colour: str = "rgb",
    gamma: str = "none",
    mask: str = "centred",
    smoothing: float = 0.0,
) -> Field:
    spec = {"tone": {"colour": colour, "gamma": gamma}, "mask": mask, "binning": bins.spec}
    kernel = gaussian_kernel(smoothing).tolist() if smoothing else []
    return Field({"gradient": spec | {"smoothing": kernel}}, bins.angles)


def bars(bins: Field, colour: str, gamma: str, sigma: float, step: int = 1) -> Field:
    """The strongest second derivative at scale `sigma`, times its square, in unsigned bins.

    With a `step` of 2 it is found once for each square of 2×2 pixels.
    """
    spec = {"tone": {"colour": colour, "gamma": gamma}, "gain": (sigma / step) ** 2}
    doubled, kernel = bins.spec | {"signed": True}, gaussian_kernel(sigma, step == 2).tolist()
    return Field({"bars": spec | {"binning": doubled, "smoothing": kernel}}, bins.angles)


def gaussian(offsets: NDArray[Any], sigma: float) -> Weights:
    weights: Weights = np.exp(-0.5 * (offsets / max(sigma, 1e-30)) ** 2)
    return np.where(weights < 1e-12, 0.0, weights)  # Products of tiny floats are slow.


def gaussian_kernel(sigma: float, even: bool = False) -> Weights:
    """A Gaussian that sums to one, cut off at three sigma."""
    reach = math.ceil(3 * sigma)
    kernel = gaussian(np.arange(even / 2 - reach, reach + 1 - even), sigma)
    return kernel / float(kernel.sum())


def cell_profiles(cell: int, cells: int, interpolate: bool = True, reach: int = 0) -> Weights:
    """Each cell's share of each pixel along one axis of a block, and of `reach` more each side."""
    position = (np.arange(-reach, cell * cells + reach) + 0.5) / cell - 0.5
    distance = np.abs(position - np.arange(cells)[:, None])
    return np.maximum(1 - distance, 0) if interpolate else (distance < 0.5).astype(np.float64)


def grid_terms(across: Weights, down: Weights) -> list[Term]:
    """The cells of a rectangular block, row by row."""
    pairs = ((x, y) for y in down for x in across)
    return [Term(cell, x, y) for cell, (x, y) in enumerate(pairs)]


def row_terms(cells: Weights) -> list[Term]:
    """Cells of any shape, each given as its weights over the block: one term for each row."""
    rows = np.eye(cells.shape[1])
    return [Term(int(cell), cells[cell, y], rows[y]) for cell, y in np.argwhere(cells.any(axis=2))]


def histograms(field: Field, terms: Sequence[Term], stride: Size, reach: Size = (0, 0)) -> Stage:
    """One histogram a cell. The terms cover the block and `reach` pixels more on each side."""
    width, height = len(terms[0].x), len(terms[0].y)
    block, cells = (width - 2 * reach[0], height - 2 * reach[1]), 1 + max(t.cell for t in terms)
    if max(block) > MAX_BLOCK:
        raise ValueError("a block is at most {} px a side, not {}×{}".format(MAX_BLOCK, *block))
    covering = math.ceil(width / stride[0]) * math.ceil(height / stride[1])
    if covering * cells * len(field.angles) > MAX_OVERLAP:
        raise ValueError(
            f"each pixel would lie in {covering} blocks of {cells * len(field.angles)} features, "
            f"and the limit is {MAX_OVERLAP} features in all: use a longer block stride"
        )
    pooling = {
        "block": block,
        "stride": stride,
        "reach": reach,
        "terms": [{"cell": cell, "x": x.tolist(), "y": y.tolist()} for cell, x, y in terms],
    }
    xs, ys = np.arange(width) - (width - 1) / 2, np.arange(height) - (height - 1) / 2
    moments = np.zeros((cells, 3))
    for cell, x, y in terms:
        moments[cell] += (x @ xs * y.sum(), y @ ys * x.sum(), x.sum() * y.sum())
    centres = moments[:, :2] / np.maximum(moments[:, 2:], 1e-30)
    places = np.c_[centres.repeat(len(field.angles), 0), np.tile(field.angles, len(centres))]
    return Stage({"histograms": {"field": field.spec, "pooling": pooling}}, stride, places)


def derivatives(colour: str, gamma: str) -> Stage:
    """Every pixel as a block, with the dx and dy of its strongest channel."""
    spec = {"tone": {"colour": colour, "gamma": gamma}}
    return Stage({"derivatives": spec}, (1, 1), np.array([[0, 0, 0], [0, 0, np.pi / 2]]))


def wavelets(masks: Weights, side: int, stride: int, colour: str, gamma: str) -> Stage:
    """Rectified filters that weigh the means of 2×2 or 3×3 boxes of `side` pixels."""
    boxes = masks.shape[1]
    spec = {"tone": {"colour": colour, "gamma": gamma}, "boxes": boxes, "side": side}
    padded = np.pad(masks, [(0, 0), (0, 3 - boxes), (0, 3 - boxes)]).tolist()
    dx, dy = np.diff(masks[:, 1:] + masks[:, :-1], axis=2), np.diff(masks, axis=1)
    angles = _direction(dx, dy[..., 1:] + dy[..., :-1])
    places = np.c_[np.zeros((len(masks), 2)), angles]
    return Stage({"wavelets": spec | {"stride": stride, "masks": padded}}, (stride, stride), places)


def projected(inner: Stage, count: Size, basis: Weights) -> Stage:
    """The product of each row of `basis` with `grouped(inner, count)`: pairs of dx and dy."""
    spec = {"inner": inner.spec, "count": count, "basis": basis.tolist()}
    angles = _direction(basis[:, ::2], basis[:, 1::2])
    return Stage({"projected": spec}, inner.stride, np.c_[np.zeros((len(basis), 2)), angles])


def _direction(dx: Weights, dy: Weights) -> Weights:
    """The main direction of each patch of gradients, or NaN where none stands out."""
    doubled = ((dx + 1j * dy) ** 2).reshape(len(dx), -1)
    total = doubled.sum(axis=1)
    clear = np.abs(total) > 0.25 * np.abs(doubled).sum(axis=1)
    return np.where(clear, np.angle(total) / 2 % np.pi, np.nan)


def l2(epsilon: float, clip: float | None = None, offset: float = 0.0) -> Json:
    """The step v / (√(‖v‖² + epsilon²) + offset), limited to `clip`."""
    return {"l2": {"epsilon": epsilon, "offset": offset, "clip": clip}}


def norm_steps(norm: str, epsilon: float) -> list[Json]:
    """The steps of one of `NORMS` (thesis 4.3.4)."""
    steps: dict[str, list[Json]] = {
        "L2-Hys": [l2(epsilon, HYSTERESIS_CLIP), l2(epsilon)],
        "L2": [l2(epsilon)],
        "L1": [{"l1": {"epsilon": epsilon, "root": False}}],
        "L1-sqrt": [{"l1": {"epsilon": epsilon, "root": True}}],
        "none": [],
    }
    return steps[norm]


def normalised(inner: Stage, steps: list[Json]) -> Stage:
    return inner._replace(spec={"normalised": {"inner": inner.spec, "steps": steps}})


def surrounded(cells: Stage, kernel: Weights, steps: list[Json]) -> Stage:
    """Each cell normalised by its neighbours too, which `kernel` weighs along both axes."""
    spec = cells.spec
    for step in steps:
        spec = {"surrounded": {"cells": spec, "kernel": kernel.tolist(), "step": step}}
    return cells._replace(spec=spec)


def felzenszwalb(cells: Stage, epsilon: float) -> Stage:
    """Signed bins, unsigned bins and four energies, from one signed histogram a cell."""
    energies = np.tile([0, 0, np.nan], (4, 1))
    places = np.vstack([cells.places, cells.places[: len(cells.places) // 2], energies])
    return Stage({"felzenszwalb": {"cells": cells.spec, "epsilon": epsilon}}, cells.stride, places)


def grouped(inner: Stage, count: Size, step: Size = (1, 1)) -> Stage:
    """Blocks that each hold `count` inner blocks, row by row, and lie `step` of them apart."""
    xs, ys = ((np.arange(n) - (n - 1) / 2) * s for n, s in zip(count, inner.stride, strict=True))
    places = np.vstack([inner.places + np.array([x, y, 0]) for y in ys for x in xs])
    stride = (inner.stride[0] * step[0], inner.stride[1] * step[1])
    return Stage({"grouped": {"inner": inner.spec, "count": count, "step": step}}, stride, places)


def joined(parts: Iterable[Stage]) -> Stage:
    """The features of stages of one stride, with their blocks centred on each other."""
    specs, strides, places = zip(*parts, strict=True)
    return Stage({"joined": specs}, strides[0], np.vstack(places))
