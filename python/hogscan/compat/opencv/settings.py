"""The settings of a `HOGDescriptor`, under OpenCV's names, and what follows from them."""

import json
import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan import records
from hogscan._core import compat as _core
from hogscan.descriptors.hog import MAX_CELL
from hogscan.descriptors.opencv import MAX_BINS, OpenCVHOG
from hogscan.descriptors.stages import MAX_BLOCK
from hogscan.images import Pixels
from hogscan.records import Size

Spacing: TypeAlias = tuple[Size, Size]
"""The stride between windows, and the padding around the image."""

MAX_SIDE = 1 << 16
MAX_PADDING = 4096
MAX_LEVELS = 10_000
_INT32 = 2**31 - 1


@dataclass(frozen=True)
class Settings:
    winSize: Size = (64, 128)
    blockSize: Size = (16, 16)
    blockStride: Size = (8, 8)
    cellSize: Size = (8, 8)
    nbins: int = 9
    derivAperture: int = 1
    winSigma: float = -1.0
    histogramNormType: int = 0
    L2HysThreshold: float = 0.2
    gammaCorrection: bool = True
    nlevels: int = 64
    signedGradient: bool = False

    def __post_init__(self) -> None:
        vars(self).update(
            winSize=records.size("winSize", self.winSize, 1, MAX_SIDE),
            blockSize=records.size("blockSize", self.blockSize, 1, MAX_BLOCK),
            blockStride=records.size("blockStride", self.blockStride, 1, MAX_BLOCK),
            cellSize=records.size("cellSize", self.cellSize, 1, MAX_CELL),
            nbins=records.whole("nbins", self.nbins, 1, MAX_BINS),
            derivAperture=records.whole("derivAperture", self.derivAperture, -_INT32, _INT32),
            winSigma=records.real("winSigma", self.winSigma),
            histogramNormType=records.whole(
                "histogramNormType", self.histogramNormType, -_INT32, _INT32
            ),
            L2HysThreshold=records.real("L2HysThreshold", self.L2HysThreshold),
            gammaCorrection=bool(self.gammaCorrection),
            nlevels=records.whole("nlevels", self.nlevels, -_INT32, _INT32),
            signedGradient=bool(self.signedGradient),
        )
        sides = zip(self.winSize, self.blockSize, self.blockStride, self.cellSize, strict=True)
        for window, block, stride, cell in sides:
            if block % cell:
                raise ValueError(
                    f"blockSize {self.blockSize} must be a multiple of cellSize {self.cellSize}"
                )
            if window < block or (window - block) % stride:
                raise ValueError(
                    f"winSize {self.winSize} must be blockSize {self.blockSize} plus a multiple "
                    f"of blockStride {self.blockStride}"
                )

    def __getstate__(self) -> dict[str, Any]:
        return records.fields(self)

    @property
    def sigma(self) -> float:
        return self.winSigma if self.winSigma > 0 else sum(self.blockSize) / 8

    @cached_property
    def descriptor(self) -> OpenCVHOG:
        return _compiled(self)[0]

    @cached_property
    def engine(self) -> "_core.OpenCv":
        return _compiled(self)[1]

    @cached_property
    def length(self) -> int:
        return math.prod(self.descriptor.shape(self.winSize))

    def checked_weights(self, weights: ArrayLike) -> NDArray[np.float32]:
        """A flat copy of a weight vector, which may end in a bias or be empty."""
        flat = np.ravel(weights)
        vector = records.array("the SVM detector", flat, np.float32, (None,), records.MAX_WEIGHT)
        if not self.fits(vector):
            raise ValueError(
                f"a {self.winSize[0]}×{self.winSize[1]} window with these settings needs "
                f"{self.length} weights, or {self.length + 1} with the bias, not {vector.size}"
            )
        return vector

    def fits(self, weights: NDArray[np.float32]) -> bool:
        return weights.size == 0 or weights.size - self.length in (0, 1)

    def corners(
        self, locations: Any, pixels: Pixels, padding: Size
    ) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """The locations, and which of them have their window within the padded image."""
        points = records.array("locations", locations, np.float64, (None, 2))
        if (points % 1).any():
            raise ValueError("locations must be whole numbers")
        last = np.add(pixels.shape[1::-1], padding) - self.winSize
        inside = np.asarray(((points >= np.negative(padding)) & (points <= last)).all(axis=1))
        return np.where(inside[:, None], points, 0).astype(np.int32), inside

    def spacing(self, stride: Any, padding: Any, default_stride: Size) -> Spacing:
        """The stride and the padding that OpenCV uses when it is given these."""
        stride = optional_size("winStride", stride, 0, MAX_SIDE)
        if stride == (0, 0):
            stride = default_stride
        elif 0 in stride:
            raise ValueError(f"winStride must be positive, or (0, 0) for the default, not {stride}")
        x, y = optional_size("padding", padding, -_INT32, MAX_PADDING)
        across, down = map(math.gcd, stride, self.blockStride)
        # This mask is OpenCV's. It rounds up to a multiple only where that is a power of two.
        return stride, ((max(x, 0) + across - 1) & -across, (max(y, 0) + down - 1) & -down)

    def levels(self, size: Size, step: float) -> list[tuple[float, Size]]:
        """Each level's scale and size. The first is there even if it is smaller than the window."""
        levels, scale = [(1.0, size)], 1.0
        while step > 1 and len(levels) < self.nlevels:
            scale *= step
            width, height = round(size[0] / scale), round(size[1] / scale)
            if width < self.winSize[0] or height < self.winSize[1]:
                break
            if len(levels) == MAX_LEVELS:
                raise ValueError(f"scale {step} makes more than {MAX_LEVELS} levels")
            levels.append((scale, (width, height)))
        return levels


def optional_size(name: str, value: Any, low: int, high: int) -> Size:
    return (0, 0) if value is None else records.size(name, value, low, high)


@lru_cache(64)
def _compiled(settings: Settings) -> tuple[OpenCVHOG, "_core.OpenCv"]:
    """Cached, for programs that make a new `HOGDescriptor` for every image."""
    (width, height), cell = settings.blockSize, settings.cellSize
    descriptor = OpenCVHOG(
        cell=cell,
        block=(width // cell[0], height // cell[1]),
        block_stride=settings.blockStride,
        bins=settings.nbins,
        signed=settings.signedGradient,
        sigma=None if settings.sigma == (width + height) / 8 else settings.sigma,
        clip=settings.L2HysThreshold,
        gamma=settings.gammaCorrection,
    )
    normalised = descriptor.stages().spec["normalised"]
    blocks = normalised["inner"]["histograms"]
    recipe = blocks["field"] | {"pooling": blocks["pooling"], "steps": normalised["steps"]}
    return descriptor, _core.OpenCv(json.dumps(recipe), settings.winSize)
