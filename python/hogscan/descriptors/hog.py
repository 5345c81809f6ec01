"""R-HOG, the thesis's default descriptor."""

from dataclasses import dataclass

import numpy as np

from hogscan import records
from hogscan.descriptors import stages
from hogscan.descriptors.base import Descriptor
from hogscan.descriptors.stages import MAX_BLOCK, Field, Stage, Weights
from hogscan.records import SizeLike

MAX_BINS = 360
MAX_CELL = 256
MAX_CELLS = 16

COLOURS = ("rgb", "grey", "lab")
GAMMAS = ("none", "sqrt", "log")
MASKS = ("centred", "uncentred", "cubic", "diagonal", "sobel")
VOTES = ("magnitude", "square", "sqrt", "clipped", "binary")


def checked_tone(colour: str, gamma: str | None, epsilon: float) -> dict[str, object]:
    """The settings that say how pixels become values, and which values count as faint."""
    return {
        "colour": records.choice("colour", colour, COLOURS, {"gray": "grey"}),
        "gamma": records.choice("gamma", gamma, GAMMAS),
        "epsilon": records.real("epsilon", epsilon, 1e-12, 1e6),
    }


@dataclass(frozen=True, kw_only=True)
class GradientDescriptor(Descriptor):
    """The settings shared by descriptors that vote gradients into normalised histograms.

    colour: "rgb", "grey" or "lab". Each pixel takes the gradient of its strongest channel.
    gamma: "none", "sqrt" or "log" compression of each channel.
    mask: "centred", "uncentred", "cubic", "diagonal" or "sobel" (Table 4.1).
    smoothing: the sigma, in pixels, of a Gaussian applied first.
    bins, signed: orientation bins over 180°, or over 360° if signed.
    vote: "magnitude", "square" or "sqrt" of the gradient's length; "clipped", which is the length
        up to `edge`; or "binary", which is one from that length up.
    norm: "L2-Hys", "L2", "L1", "L1-sqrt" or "none". `epsilon` and `edge` take white as 1.
    """

    colour: str = "rgb"
    gamma: str | None = "none"
    mask: str = "centred"
    smoothing: float = 0.0
    bins: int = 9
    signed: bool = False
    vote: str = "magnitude"
    edge: float = 0.1
    norm: str | None = "L2-Hys"
    epsilon: float = 0.03

    def __post_init__(self) -> None:
        self._settle(
            **checked_tone(self.colour, self.gamma, self.epsilon),
            mask=records.choice("mask", str(self.mask).replace("centered", "centred"), MASKS),
            smoothing=records.real("smoothing", self.smoothing, 0, 32),
            bins=records.whole("bins", self.bins, 1, MAX_BINS),
            signed=records.flag("signed", self.signed),
            vote=records.choice("vote", self.vote, VOTES),
            edge=records.real("edge", self.edge, 1e-6, 1e6),
            norm=records.choice("norm", self.norm, stages.NORMS),
        )

    def _binning(self) -> Field:
        strength = {self.vote: self.edge} if self.vote in ("clipped", "binary") else self.vote
        return stages.binning(self.bins, self.signed, strength=strength)

    def _gradient(self) -> Field:
        bins, gamma = self._binning(), str(self.gamma)
        return stages.gradient(bins, self.colour, gamma, self.mask, self.smoothing)

    def _normalised(self, blocks: Stage) -> Stage:
        return stages.normalised(blocks, stages.norm_steps(str(self.norm), self.epsilon))


@dataclass(frozen=True, kw_only=True)
class HOG(GradientDescriptor):
    """Rectangular HOG (Fig. 4.12), by default as in section 4.3 of the thesis.

    cell: a cell's size in pixels. block: a block's size in cells.
    block_stride: the pixels between blocks; one cell unless given.
    gaussian: the sigma of the block's window, as a share of its side; None for no window.

    Sizes are one number or (width, height). A block's features run by cell row, cell column and
    bin. See `GradientDescriptor` for the other settings.
    """

    cell: SizeLike = 8
    block: SizeLike = 2
    block_stride: SizeLike | None = None
    gaussian: float | None = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            cell=records.size("cell", self.cell, 1, MAX_CELL),
            block=records.size("block", self.block, 1, MAX_CELLS),
        )
        if self.block_stride is not None:
            self._settle(block_stride=records.size("block_stride", self.block_stride, 1, MAX_BLOCK))
        if self.gaussian is not None:
            self._settle(gaussian=records.real("gaussian", self.gaussian, 0.01, 100))

    def stages(self) -> Stage:
        return self._blocks(self._gradient())

    def _blocks(self, field: Field) -> Stage:
        across, down = map(self._profiles, records.pair(self.cell), records.pair(self.block))
        stride = records.pair(self.block_stride or self.cell)
        return self._normalised(stages.histograms(field, stages.grid_terms(across, down), stride))

    def _profiles(self, cell: int, cells: int) -> Weights:
        profiles, side = stages.cell_profiles(cell, cells), cell * cells
        if self.gaussian is None:
            return profiles
        return profiles * stages.gaussian(np.arange(side) - (side - 1) / 2, self.gaussian * side)
