"""What every motion descriptor can do, and the field of differences that they all vote with."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from hogscan import records
from hogscan._core import descriptor as _core
from hogscan.descriptors import Features, stages
from hogscan.descriptors.hog import MAX_BINS
from hogscan.descriptors.stages import Field, Stage
from hogscan.flow import FlowMethod, optical_flow, optical_flow_and_error
from hogscan.images import ImageLike
from hogscan.records import Record, Size, SizeLike

MAX_CELL = 64

_UNKNOWN = 1e9
_SECOND_EPSILON = 0.5
"""For L2-Hys's second step. A tiny one would blow up the noise that the first step has damped."""

Mask = dict[tuple[int, int], float]
"""The weight of each offset (dx, dy) from a pixel."""


class Movement(NamedTuple):
    """What descriptors read of N pairs of images, each plane N×H×W."""

    first: Features
    second: Features
    dx: Features | None = None
    dy: Features | None = None
    error: Features | None = None


@dataclass(frozen=True, kw_only=True)
class MotionDescriptor(Record, ABC):
    """An immutable recipe that turns two frames into a grid of blocks, each with its features.

    cell: a cell's side in pixels, and the distance between blocks.
    norm: "L2-Hys", "L2", "L1", "L1-sqrt" or "none".
    epsilon: the normaliser's ε for each pixel of a block. Motion much weaker than this stays weak.
    """

    cell: int = 8
    norm: str | None = "L2-Hys"
    epsilon: float = 0.1

    cells: ClassVar[int] = 2
    """The cells along a block's side."""

    def __post_init__(self) -> None:
        self._settle(
            cell=records.whole("cell", self.cell, 1, MAX_CELL),
            norm=records.choice("norm", self.norm, stages.NORMS),
            epsilon=records.real("epsilon", self.epsilon, 1e-12, 1e6),
        )

    @abstractmethod
    def __call__(self, first: ImageLike, second: ImageLike) -> Features:
        """The features of every block, on the first frame's grid, by row and column."""

    @abstractmethod
    def describe(self, movement: Movement) -> Features:
        """The results for N pairs, stacked."""

    @property
    def needs(self) -> tuple[str | None, bool]:
        """The method of flow that it reads, if any, and whether it reads the fitting error."""
        return None, False

    def shape(self, size: SizeLike) -> tuple[int, int, int]:
        """The shape of the result for frames or a window of `size`."""
        sides = records.size("the size", size, 0, 2**31)
        columns, rows = (max(0, side // self.cell - self.cells + 1) for side in sides)
        return rows, columns, self._extractor.layout[2]

    @abstractmethod
    def _histograms(self) -> list[Stage]:
        """The parts of a block, before it is normalised."""

    @cached_property
    def _extractor(self) -> "_core.Extractor":
        steps = stages.norm_steps(str(self.norm), self.epsilon * (self.cells * self.cell) ** 2)
        steps[1:] = [stages.l2(_SECOND_EPSILON) for _ in steps[1:]]
        blocks = stages.normalised(stages.joined(self._histograms()), steps)
        return _core.Extractor(json.dumps(blocks.spec))

    def _vote(self, a: Features, b: Features, trust: Features | float = 1.0) -> Features:
        planes = np.empty((len(a), 3, *a.shape[1:]), np.float32)
        planes[:, 0], planes[:, 1], planes[:, 2] = a, b, trust
        return self._extractor.batch(planes.transpose(0, 2, 3, 1), (a.shape[2], a.shape[1]))

    def _pooled(self, field: Field, profiles: stages.Weights) -> Stage:
        terms = stages.grid_terms(profiles, profiles)
        return stages.histograms(field, terms, (self.cell, self.cell))


@dataclass(frozen=True, kw_only=True)
class FlowDescriptor(MotionDescriptor):
    """A descriptor of differences of flow, which a pan of the camera leaves unchanged.

    bins: orientation bins, over 180° or, if `signed`, over 360°.
    method: the `optical_flow` method for frames.
    error_scale: if given, a vote counts exp(−error / error_scale), where white is 1 (6.4).
    """

    bins: int = 6
    signed: bool = False
    method: str = "unregularised"
    error_scale: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            bins=records.whole("bins", self.bins, 1, MAX_BINS),
            signed=records.flag("signed", self.signed),
            method=records.choice("method", self.method, get_args(FlowMethod)),
        )
        if self.error_scale is not None:
            self._settle(error_scale=records.real("error_scale", self.error_scale, 1e-6, 1e6))

    def __call__(self, first: ImageLike, second: ImageLike) -> Features:
        method: Any = self.method
        if self.error_scale is None:
            return self.from_flow(optical_flow(first, second, method))
        return self.from_flow(*optical_flow_and_error(first, second, method))

    def from_flow(self, flow: ArrayLike, error: ArrayLike | None = None) -> Features:
        """The features of your own H×W×2 flow, in pixels. `error` is H×W, for `error_scale`."""
        field = np.asarray(flow, np.float32)
        if field.ndim != 3 or field.shape[2] != 2:
            raise ValueError(f"flow is an H×W×2 array, not {field.shape}")
        if not (np.abs(field) <= _UNKNOWN).all():
            raise ValueError("the flow has unknown vectors (NaN, or over 1e9): fill them in first")
        if (error is None) != (self.error_scale is None):
            raise ValueError("give both the flow's error and error_scale, or neither")
        if error is not None:
            error = records.array("the error", error, np.float32, field.shape[:2])[None]
        dx, dy = field[None, ..., 0], field[None, ..., 1]
        features: Features = self.describe(Movement(dx, dy, dx, dy, error))[0]
        return features

    def describe(self, movement: Movement) -> Features:
        _, _, dx, dy, error = movement
        assert dx is not None and dy is not None
        if self.error_scale is None or error is None:
            return self._vote(dx, dy)
        return self._vote(dx, dy, np.exp(np.abs(error) / -self.error_scale))

    @property
    def needs(self) -> tuple[str | None, bool]:
        return self.method, self.error_scale is not None

    def _field(self, x: list[Any], y: list[Any], voter: Size = (0, 0)) -> Field:
        return differences(stages.binning(self.bins, self.signed), x, y, voter)

    def _relative(self, mask: Mask, step: int, voter: Size = (0, 0)) -> Field:
        """The vector that `mask`, stretched by `step`, makes of the flow."""
        voter = (voter[0] * step, voter[1] * step)
        return self._field(addends(0, mask, step), addends(1, mask, step), voter)

    def _like_hog(self, fields: list[Field]) -> list[Stage]:
        return [self._pooled(field, stages.cell_profiles(self.cell, 2)) for field in fields]

    def _between_cells(self, masks: list[tuple[Mask, Size]]) -> list[Stage]:
        """One histogram for each mask over the 3×3 cells, of the pixels that correspond in them."""
        cell = np.ones((1, self.cell))
        # Joined parts are centred on the largest, so one alone needs to span the block.
        profiles = [np.pad(cell, [(0, 0), (self.cell, self.cell)])] + [cell] * (len(masks) - 1)
        fields = [self._relative(mask, self.cell, voter) for mask, voter in masks]
        return list(map(self._pooled, fields, profiles))


def addends(channel: int, mask: Mask, step: int = 1) -> list[Any]:
    return [(channel, dx * step, dy * step, weight) for (dx, dy), weight in mask.items()]


def differences(bins: Field, x: list[Any], y: list[Any], voter: Size = (0, 0)) -> Field:
    spec = {"x": x, "y": y, "voter": voter, "binning": bins.spec}
    return Field({"differences": spec}, bins.angles)
