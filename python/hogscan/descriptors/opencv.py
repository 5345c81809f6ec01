"""The descriptor of OpenCV."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hogscan import records
from hogscan.descriptors import stages
from hogscan.descriptors.base import Descriptor
from hogscan.descriptors.hog import MAX_CELL, MAX_CELLS
from hogscan.descriptors.stages import MAX_BLOCK, Stage, Term, Weights
from hogscan.records import SizeLike

MAX_BINS = 256  # OpenCV keeps a pixel's bin in a byte.


@dataclass(frozen=True, kw_only=True)
class OpenCVHOG(Descriptor):
    """The blocks of OpenCV's `HOGDescriptor`, by default those of its people detector.

    cell, block_stride: in pixels. block: a block's size in cells.
    sigma: of the block's Gaussian, in pixels; an eighth of its width plus height unless given.
    clip: the limit of L2-Hys. gamma: whether to take the square root of each channel.

    A block's features run by cell column, cell row and bin, as OpenCV's do. The blocks themselves
    run by row like every descriptor's; `swapaxes(0, 1)` puts them in OpenCV's order.
    """

    cell: SizeLike = 8
    block: SizeLike = 2
    block_stride: SizeLike = 8
    bins: int = 9
    signed: bool = False
    sigma: float | None = None
    clip: float = 0.2
    gamma: bool = True

    border: ClassVar[str] = "reflect"

    def __post_init__(self) -> None:
        self._settle(
            cell=records.size("cell", self.cell, 1, MAX_CELL),
            block=records.size("block", self.block, 1, 2 * MAX_CELLS),
            block_stride=records.size("block_stride", self.block_stride, 1, MAX_BLOCK),
            bins=records.whole("bins", self.bins, 1, MAX_BINS),
            signed=records.flag("signed", self.signed),
            clip=records.real("clip", self.clip),
            gamma=records.flag("gamma", self.gamma),
        )
        if self.sigma is not None:
            self._settle(sigma=records.real("sigma", self.sigma, 1e-6, 1e30))

    def stages(self) -> Stage:
        cell, block = records.pair(self.cell), records.pair(self.block)
        sigma = self.sigma or (cell[0] * block[0] + cell[1] * block[1]) / 8
        across, down = map(_profiles, cell, block, (sigma, sigma))
        pairs = ((x, y) for x in across for y in down)
        terms = [Term(index, x, y) for index, (x, y) in enumerate(pairs)]
        bins = stages.binning(self.bins, self.signed)
        field = stages.gradient(bins, gamma="sqrt" if self.gamma else "none")
        blocks = stages.histograms(field, terms, records.pair(self.block_stride))
        # OpenCV's offset is a tenth of the block's length, on a scale where white is not 1.
        offset = 0.1 * len(blocks.places) / (255**0.5 if self.gamma else 255)
        steps = [stages.l2(0, self.clip, offset), stages.l2(0, offset=1e-3)]
        return stages.normalised(blocks, steps)


def _profiles(cell: int, cells: int, sigma: float) -> Weights:
    # OpenCV centres its Gaussian half a pixel past the block's centre.
    offsets = np.arange(cell * cells) - cell * cells / 2
    return stages.cell_profiles(cell, cells) * stages.gaussian(offsets, sigma)
