"""Descriptors with log-polar cells: C-HOG and shape contexts."""

import math
from dataclasses import dataclass

import numpy as np

from hogscan import records
from hogscan.descriptors import stages
from hogscan.descriptors.hog import GradientDescriptor
from hogscan.descriptors.stages import MAX_BLOCK, Stage, Weights
from hogscan.records import SizeLike

MAX_RADIUS = 64


@dataclass(frozen=True, kw_only=True)
class CHOG(GradientDescriptor):
    """Circular HOG (section 4.1.2): a centre cell, and rings of sectors around it.

    radius: the centre's, in pixels. expansion: the ratio of each ring's radius to the last.
    rings: the number of radial bins, the centre included. sectors: the number of angular bins.
    divided: whether the centre is cut into sectors too.
    block_stride: the pixels between blocks; the centre's diameter unless given.

    Votes are interpolated in log radius and in angle. A block's features run by ring, sector and
    bin; sectors go clockwise from the top. See `GradientDescriptor` for the other settings.
    """

    radius: float = 4.0
    expansion: float = 2.0
    rings: int = 2
    sectors: int = 4
    divided: bool = False
    block_stride: SizeLike | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            radius=records.real("radius", self.radius, 1, MAX_RADIUS),
            expansion=records.real("expansion", self.expansion, 1.1, 8),
            rings=records.whole("rings", self.rings, 1, 8),
            sectors=records.whole("sectors", self.sectors, 1, 32),
            divided=records.flag("divided", self.divided),
        )
        if self.block_stride is not None:
            self._settle(block_stride=records.size("block_stride", self.block_stride, 1, MAX_BLOCK))
        if self._outer_radius() > MAX_RADIUS:
            raise ValueError(
                f"radius, expansion and rings give an outer radius of {self._outer_radius():g} px, "
                f"and the most is {MAX_RADIUS}"
            )

    def stages(self) -> Stage:
        stride = records.pair(self.block_stride or round(2 * self.radius))
        terms = stages.row_terms(self._cells())
        return self._normalised(stages.histograms(self._gradient(), terms, stride))

    def _outer_radius(self) -> float:
        return self.radius * self.expansion ** (self.rings - 1)

    def _cells(self) -> Weights:
        half = math.ceil(self._outer_radius() - 0.5)
        y, x = np.mgrid[-half:half, -half:half] + 0.5
        distance = np.hypot(x, y)
        ring = np.maximum(np.log(distance / self.radius) / np.log(self.expansion) + 0.5, 0)
        rings = _tents(ring, self.rings) * (distance <= self._outer_radius())
        sector = np.arctan2(x, -y) / (2 * np.pi) % 1 * self.sectors
        sectors = _tents(sector, self.sectors + 1)
        sectors[0] += sectors[-1]
        whole = 0 if self.divided else 1
        divided = rings[whole:, None] * sectors[:-1]
        return np.concatenate([rings[:whole], divided.reshape(-1, *x.shape)])


def _tents(position: Weights, count: int) -> Weights:
    """The share of each position that linear interpolation gives to 0, 1, ..., `count` − 1."""
    shares: Weights = 1 - np.abs(position - np.arange(count)[:, None, None])
    return np.where(shares > 1e-9, shares, 0)


@dataclass(frozen=True, kw_only=True)
class ECHOG(CHOG):
    """C-HOG in which every gradient of length `edge` or more votes alike (section 4.3.5)."""

    vote: str = "binary"


@dataclass(frozen=True, kw_only=True)
class ShapeContext(CHOG):
    """Finely divided C-HOG without orientations (section 4.2.2).

    By default gradients vote their strength (G-ShapeC); with vote="binary", edges are counted
    (E-ShapeC).
    """

    bins: int = 1
    rings: int = 3
    sectors: int = 12
