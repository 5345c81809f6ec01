"""The six motion descriptors of thesis 6.2, as compositions of the pipeline's stages."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hogscan import records
from hogscan.descriptors import Features, stages
from hogscan.descriptors.stages import Stage
from hogscan.images import ImageLike, load_image
from hogscan.motion.base import (
    MAX_CELL,
    FlowDescriptor,
    Mask,
    MotionDescriptor,
    Movement,
    addends,
    differences,
)

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SQUARE = [(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
_DIRECTIONS = [(1, 0), (0, 1), (1, 1), (-1, 1)]


@dataclass(frozen=True, kw_only=True)
class MBH(FlowDescriptor):
    """Motion boundary histograms: the gradients of dx, then of dy, in 2×2 cells each."""

    epsilon: float = 0.02

    def _histograms(self) -> list[Stage]:
        across, down = _centred(1, 0), _centred(0, 1)
        return self._like_hog([self._field(addends(c, across), addends(c, down)) for c in (0, 1)])


@dataclass(frozen=True, kw_only=True)
class IMHdiff(FlowDescriptor):
    """The change of the flow vector across, then down, in 2×2 cells each.

    reach: the vectors compared are this many pixels to either side.
    """

    epsilon: float = 0.02
    reach: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(reach=records.whole("reach", self.reach, 1, MAX_CELL))

    def _histograms(self) -> list[Stage]:
        return self._like_hog([self._relative(_centred(*d), self.reach) for d in _DIRECTIONS[:2]])


@dataclass(frozen=True, kw_only=True)
class IMHcd(FlowDescriptor):
    """The flow in each of the eight outer cells, row by row, less that in the central cell."""

    cells: ClassVar[int] = 3

    def _histograms(self) -> list[Stage]:
        return self._between_cells([({at: 1, (0, 0): -1}, at) for at in _SQUARE if any(at)])


@dataclass(frozen=True, kw_only=True)
class IMHmd(FlowDescriptor):
    """The flow in each of nine cells, row by row, less the mean of the nine."""

    cells: ClassVar[int] = 3

    def _histograms(self) -> list[Stage]:
        masks = [({other: (other == at) - 1 / 9 for other in _SQUARE}, at) for at in _SQUARE]
        return self._between_cells(masks)


@dataclass(frozen=True, kw_only=True)
class IMHwd(FlowDescriptor):
    """The masks [−1, 0, 1], then [1, −2, 1], over 3×3 cells: across, down and on each diagonal."""

    cells: ClassVar[int] = 3

    def _histograms(self) -> list[Stage]:
        bends = [{(-dx, -dy): 1.0, (0, 0): -2.0, (dx, dy): 1.0} for dx, dy in _DIRECTIONS]
        masks = [_centred(*direction) for direction in _DIRECTIONS] + bends
        return self._between_cells([(mask, (0, 0)) for mask in masks])


@dataclass(frozen=True, kw_only=True)
class STDiff(MotionDescriptor):
    """Spatio-temporal differences: each grey pixel against its 3×3 neighbours in the next frame.

    A block has 2×2 cells for each neighbour, row by row. It needs no flow; a pan changes it.
    """

    epsilon: float = 0.01

    def __call__(self, first: ImageLike, second: ImageLike) -> Features:
        a, b = _grey(load_image(first)), _grey(load_image(second))
        if a.shape != b.shape:
            sizes = (f"{each.shape[1]}×{each.shape[0]}" for each in (a, b))
            raise ValueError("the frames must be of one size, not {} and {}".format(*sizes))
        features: Features = self.describe(Movement(a[None], b[None]))[0]
        return features

    def describe(self, movement: Movement) -> Features:
        return self._vote(movement.first, movement.second)

    def _histograms(self) -> list[Stage]:
        lengths, own = stages.binning(1, False), addends(0, {(0, 0): -1})
        fields = [differences(lengths, own + addends(1, {at: 1}), []) for at in _SQUARE]
        return [self._pooled(field, stages.cell_profiles(self.cell, 2)) for field in fields]


DESCRIPTORS: dict[str, type[MotionDescriptor]] = {
    kind.__name__: kind for kind in (MBH, IMHdiff, IMHcd, IMHmd, IMHwd, STDiff)
}


def _centred(dx: int, dy: int) -> Mask:
    return {(-dx, -dy): -1, (dx, dy): 1}


def _grey(pixels: NDArray[Any]) -> Features:
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    planes: Features = np.divide(np.atleast_3d(pixels), white, dtype=np.float32)
    return planes[..., 0] if planes.shape[2] < 3 else np.einsum("hwc,c", planes[..., :3], _LUMA)
