"""`cv2.HOGDescriptor`, with OpenCV's names for every method and argument."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan import records
from hogscan.boxes import DEFAULT_LABEL
from hogscan.compat.opencv import storage
from hogscan.compat.opencv.classifier import Classifier, Scored
from hogscan.compat.opencv.settings import MAX_PADDING, Settings, optional_size
from hogscan.descriptors.opencv import OpenCVHOG
from hogscan.files import PathLike
from hogscan.images import ImageLike, Pixels, load_image, to_rgb8
from hogscan.records import Size, SizeLike

if TYPE_CHECKING:
    from hogscan.detector import Detector

T = TypeVar("T")
Found: TypeAlias = Scored | tuple[tuple[()], tuple[()]]

WEIGHTS = Path(__file__).parent / "weights"
_NO_WEIGHTS = np.zeros(0, np.float32)


class _Setting(Generic[T]):
    """A read-only attribute, as OpenCV's are."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, hog: "HOGDescriptor | None", owner: type) -> T:
        return self if hog is None else getattr(hog._settings, self._name)  # type: ignore[return-value]

    def __set__(self, hog: "HOGDescriptor", value: T) -> None:
        raise AttributeError(f"{self._name} is read-only: make a new HOGDescriptor")


class HOGDescriptor:
    """`HOGDescriptor()`, `HOGDescriptor(filename)`, or the settings from `_winSize` to `_nbins`.

    Sizes are (width, height), and colour arrays are BGR. As in OpenCV 4, gamma correction is on
    without arguments and off with explicit ones. Threads may share it, and it can be pickled.
    """

    winSize = _Setting[Size]()
    blockSize = _Setting[Size]()
    blockStride = _Setting[Size]()
    cellSize = _Setting[Size]()
    nbins = _Setting[int]()
    derivAperture = _Setting[int]()
    winSigma = _Setting[float]()
    histogramNormType = _Setting[int]()
    L2HysThreshold = _Setting[float]()
    gammaCorrection = _Setting[bool]()
    nlevels = _Setting[int]()
    signedGradient = _Setting[bool]()

    def __init__(
        self,
        _winSize: Any = None,
        _blockSize: Any = None,
        _blockStride: Any = None,
        _cellSize: Any = None,
        _nbins: Any = None,
        _derivAperture: int = 1,
        _winSigma: float = -1.0,
        _histogramNormType: int = 0,
        _L2HysThreshold: float = 0.2,
        _gammaCorrection: bool = False,
        _nlevels: int = 64,
        _signedGradient: bool = False,
        *,
        filename: PathLike | None = None,
    ) -> None:
        if isinstance(_winSize, str | os.PathLike):
            filename, _winSize = _winSize, None
        layout = (_winSize, _blockSize, _blockStride, _cellSize, _nbins)
        rest = (_derivAperture, _winSigma, _histogramNormType, _L2HysThreshold)
        options: tuple[Any, ...] = (*rest, _gammaCorrection, _nlevels, _signedGradient)
        given = sum(value is not None for value in layout)
        if given == len(layout) and filename is None:
            self._become(Settings(*layout, *options), _NO_WEIGHTS)
        elif given or options != (1, -1, 0, 0.2, False, 64, False):
            raise TypeError(
                "HOGDescriptor takes nothing, a file name, or at least _winSize, _blockSize, "
                "_blockStride, _cellSize and _nbins"
            )
        else:
            self._become(
                *((Settings(), _NO_WEIGHTS) if filename is None else storage.read(filename))
            )

    @staticmethod
    def getDefaultPeopleDetector() -> NDArray[np.float32]:
        """hogscan's own weights for `HOGDescriptor()`: people 96 px tall in a 64×128 window."""
        return np.load(WEIGHTS / "default.npy")  # type: ignore[no-any-return]

    @staticmethod
    def getDaimlerPeopleDetector() -> NDArray[np.float32]:
        """hogscan's own weights for `HOGDescriptor((48, 96), (16, 16), (8, 8), (8, 8), 9)`."""
        return np.load(WEIGHTS / "daimler.npy")  # type: ignore[no-any-return]

    @property
    def svmDetector(self) -> NDArray[np.float32] | tuple[()]:
        return self._weights.copy() if self._weights.size else ()

    def setSVMDetector(self, svmdetector: ArrayLike) -> None:
        """Sets the weights, in the order of `compute`. One more at the end is the bias."""
        self._become(self._settings, self._settings.checked_weights(svmdetector))

    def getDescriptorSize(self) -> int:
        return self._settings.length

    def checkDetectorSize(self) -> bool:
        return self._settings.fits(self._weights)

    def getWinSigma(self) -> float:
        return self._settings.sigma

    def load(self, filename: PathLike, objname: str = "") -> bool:
        """Takes the settings of an OpenCV file, and its weights if it has any."""
        settings, weights = storage.read(filename, objname)
        keep = weights.size == 0 and settings.fits(self._weights)
        self._become(settings, self._weights if keep else weights)
        return True

    def save(self, filename: PathLike, objname: str = "") -> None:
        storage.write(filename, objname, self._settings, self._weights)

    def compute(
        self, img: ImageLike, winStride: Any = None, padding: Any = None, locations: Any = None
    ) -> NDArray[np.float32]:
        """The descriptors of all windows, row by row, or of those at `locations`, in one vector."""
        settings, pixels = self._settings, _pixels(img)
        if winStride is None and padding is None:
            spacing = (settings.cellSize, (0, 0))
        else:
            spacing = settings.spacing(winStride, padding, settings.cellSize)
        if locations is None or not len(locations):
            return settings.engine.compute(pixels, spacing)
        corners, inside = settings.corners(locations, pixels, spacing[1])
        return settings.engine.compute_at(pixels, spacing[1], corners, inside.tolist()).ravel()

    def computeGradient(
        self,
        img: ImageLike,
        grad: Any = None,
        angleOfs: Any = None,
        paddingTL: Any = None,
        paddingBR: Any = None,
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """Each pixel's two votes and their bins, in `grad` and `angleOfs` too if those fit."""
        pixels = _pixels(img)
        left, top = optional_size("paddingTL", paddingTL, 0, MAX_PADDING)
        right, bottom = optional_size("paddingBR", paddingBR, 0, MAX_PADDING)
        height, width = pixels.shape[:2]
        bins = np.empty((top + height + bottom, left + width + right, 2), np.uint8)
        votes = self._settings.engine.gradient(pixels, (left, top), bins)
        return _into(grad, votes), _into(angleOfs, bins)

    def detect(
        self,
        img: ImageLike,
        hitThreshold: float = 0.0,
        winStride: Any = None,
        padding: Any = None,
        searchLocations: Any = None,
    ) -> Found:
        """The top left corners and scores of the windows that score `hitThreshold` or more."""
        pixels, floor = _pixels(img), _number("hitThreshold", hitThreshold)
        spacing = self._settings.spacing(winStride, padding, self.cellSize)
        if searchLocations is None or not len(searchLocations):
            boxes, scores = self._trained().scan(pixels, 1.0, spacing, floor, None)
            return _found(boxes[:, :2].copy(), scores)
        return _found(*self._trained().at(pixels, spacing[1], searchLocations, floor))

    def detectMultiScale(
        self,
        img: ImageLike,
        hitThreshold: float = 0.0,
        winStride: Any = None,
        padding: Any = None,
        scale: float = 1.05,
        groupThreshold: float = 2.0,
        useMeanshiftGrouping: bool = False,
        *,
        finalThreshold: float | None = None,
    ) -> Found:
        """Grouped windows as x, y, width and height, and their scores.

        `finalThreshold` is the name that `groupThreshold` had in older releases of OpenCV.
        """
        least = _number(
            "groupThreshold", groupThreshold if finalThreshold is None else finalThreshold
        )
        spacing = self._settings.spacing(winStride, padding, self.blockStride)
        step, floor = _number("scale", scale), _number("hitThreshold", hitThreshold)
        grouping = (least, bool(useMeanshiftGrouping))
        return _found(*self._trained().scan(_pixels(img), step, spacing, floor, grouping))

    @property
    def descriptor(self) -> OpenCVHOG:
        """These settings as a native descriptor, for `batch` or training."""
        return self._settings.descriptor

    def to_detector(self, margin: SizeLike = 0, label: str = DEFAULT_LABEL) -> "Detector":
        """A native detector with these weights. `margin` is the window's context on each side."""
        from hogscan.detector import Detector

        weights, bias = self._trained().weights, self._trained().bias
        return Detector.from_linear(
            weights, self.descriptor, self.winSize, bias=bias, margin=margin, label=label
        )

    @property
    def _weights(self) -> NDArray[np.float32]:
        return self._classifier.vector if self._classifier else _NO_WEIGHTS

    def _become(self, settings: Settings, weights: NDArray[np.float32]) -> None:
        classifier = Classifier(settings, weights) if weights.size else None
        self._settings, self._classifier = settings, classifier

    def _trained(self) -> Classifier:
        if self._classifier is None:
            raise ValueError("this HOGDescriptor has no weights: call setSVMDetector first")
        return self._classifier


def _pixels(image: ImageLike) -> Pixels:
    """8-bit grey or BGR pixels."""
    if image is None:
        raise TypeError("the image is None, which is what cv2.imread gives for an unreadable file")
    pixels = load_image(image)
    if pixels.itemsize > 1:
        pixels = to_rgb8(pixels)
    # Files and PIL images come as RGB.
    is_rgb = not isinstance(image, np.ndarray) and pixels.ndim == 3
    return pixels[..., 2::-1] if is_rgb else pixels


def _number(name: str, value: Any) -> float:
    return records.real(name, value, -math.inf, math.inf)


def _found(places: NDArray[np.int32], scores: NDArray[np.float64]) -> Found:
    return (places, scores) if len(scores) else ((), ())


def _into(given: Any, result: NDArray[Any]) -> NDArray[Any]:
    if isinstance(given, np.ndarray) and (given.shape, given.dtype) == (result.shape, result.dtype):
        given[...] = result
        return given
    return result
