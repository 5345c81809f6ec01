"""Haar wavelets, one of the thesis's baselines."""

from dataclasses import dataclass

import numpy as np

from hogscan import records
from hogscan.descriptors import stages
from hogscan.descriptors.base import Descriptor
from hogscan.descriptors.hog import MAX_CELL, MAX_CELLS, checked_tone
from hogscan.descriptors.stages import Stage, Weights
from hogscan.records import SizeLike

_PLAIN = [[[-1, 1], [-1, 1]], [[-1, -1], [1, 1]], [[1, -1], [-1, 1]]]
_EDGES = [[[-1, 0, 1]] * 3, [[-1, -1, 0], [-1, 0, 1], [0, 1, 1]]]
_BARS = [[[-1, 2, -1]] * 3, [[-1, -1, 2], [-1, 2, -1], [2, -1, -1]]]
_SADDLE = [[1, 0, -1], [0, 0, 0], [-1, 0, 1]]


@dataclass(frozen=True, kw_only=True)
class Haar(Descriptor):
    """Rectified box filters at several sizes, normalised in blocks (section 4.2.1).

    generalised: nine filters of 3×3 boxes: edges at 0°, 45°, 90° and 135°, bars likewise, and the
        xy derivative. Otherwise the three plain wavelets of 2×2 boxes: x, y and xy.
    sizes: the filters' sides in pixels. step: the pixels between filters.
    block: how many filters, across and down, are normalised together. Blocks do not share any.

    A filter gives the difference between the means under its positive and negative boxes, in the
    channel where that is largest. A block's features run by row, column, size and filter. colour,
    gamma, norm and epsilon are as for `HOG`.
    """

    generalised: bool = True
    sizes: tuple[int, ...] = (9, 12)
    step: int = 4
    block: SizeLike = 2
    colour: str = "rgb"
    gamma: str | None = "none"
    norm: str | None = "L2"
    epsilon: float = 0.03

    def __post_init__(self) -> None:
        sizes = records.members("sizes", self.sizes, object, 1, 8)
        self._settle(
            generalised=records.flag("generalised", self.generalised),
            sizes=tuple(records.whole("sizes", size, 2, MAX_CELL) for size in sizes),
            step=records.whole("step", self.step, 1, MAX_CELL),
            block=records.size("block", self.block, 1, MAX_CELLS),
            norm=records.choice("norm", self.norm, stages.NORMS),
            **checked_tone(self.colour, self.gamma, self.epsilon),
        )
        boxes = self._masks().shape[1]
        if any(size % boxes for size in self.sizes):
            raise ValueError(f"these filters' sizes are multiples of {boxes}, not {self.sizes}")

    def stages(self) -> Stage:
        masks, block = self._masks(), records.pair(self.block)
        responses = stages.joined(
            stages.wavelets(masks, size // masks.shape[1], self.step, self.colour, str(self.gamma))
            for size in self.sizes
        )
        steps = stages.norm_steps(str(self.norm), self.epsilon)
        return stages.normalised(stages.grouped(responses, block, block), steps)

    def _masks(self) -> Weights:
        turned = [np.rot90(m, -turn) for kind in (_EDGES, _BARS) for turn in (0, 1) for m in kind]
        masks = np.array([*turned, _SADDLE] if self.generalised else _PLAIN, np.float64)
        positive: Weights = masks.clip(0).sum(axis=(1, 2), keepdims=True)
        return masks / positive
