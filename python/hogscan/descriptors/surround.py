"""Centre-surround HOG: cells without blocks."""

import math
from dataclasses import dataclass

import numpy as np

from hogscan import records
from hogscan.descriptors import stages
from hogscan.descriptors.hog import MAX_CELL, GradientDescriptor
from hogscan.descriptors.stages import Stage
from hogscan.records import SizeLike


@dataclass(frozen=True, kw_only=True)
class CentreSurroundHOG(GradientDescriptor):
    """One histogram a cell, normalised by the energy around it (section 4.1.4).

    cell: a cell's size in pixels.
    centre: the sigma, in cells, of the Gaussian that pools votes; it ends at 2.5 sigma.
    surround: the sigma, in cells, of the Gaussian that pools energy; it ends at 2 sigma.

    The surround's weights sum to four, like the cells of an R-HOG block, so that features have
    the same range. See `GradientDescriptor` for the other settings.
    """

    cell: SizeLike = 8
    centre: float = 0.4
    surround: float = 1.0
    norm: str | None = "L2"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            cell=records.size("cell", self.cell, 1, MAX_CELL),
            centre=records.real("centre", self.centre, 0.2, 2),
            surround=records.real("surround", self.surround, 0.1, 8),
        )

    def stages(self) -> Stage:
        cell = records.pair(self.cell)
        x, y = (math.ceil((2.5 * self.centre - 0.5) * side) for side in cell)
        across, down = (
            stages.gaussian(np.arange(-reach, side + reach) - (side - 1) / 2, self.centre * side)
            for side, reach in zip(cell, (x, y), strict=True)
        )
        cells = stages.histograms(self._gradient(), [stages.Term(0, across, down)], cell, (x, y))
        reach = math.ceil(2 * self.surround)
        kernel = stages.gaussian(np.arange(-reach, reach + 1), self.surround)
        steps = stages.norm_steps(str(self.norm), self.epsilon)
        return stages.surrounded(cells, 2 * kernel / kernel.sum(), steps)
