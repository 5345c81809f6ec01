"""Everything that is known about finding one kind of object."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan import records
from hogscan.boxes import DEFAULT_LABEL, Boxes, areas, sizes
from hogscan.descriptors import Descriptor
from hogscan.descriptors.base import MAX_WINDOW
from hogscan.fusion import Fusion, Greedy
from hogscan.model.stage import Hits, Scene, SecondStage
from hogscan.records import Record, Size

MIN_SCALE_STEP = 1.001
MAX_UPSAMPLING = 16
MAX_COMPONENTS = 64
MAX_STEPS = 32
"""The most second stages, and the most steps of fusion."""


@dataclass(frozen=True, eq=False)
class Component(Record):
    """A linear classifier of windows: its score is `weights · descriptor + bias`."""

    window: Size
    weights: NDArray[np.float32]
    """Flat, in the order of a window's descriptor."""
    bias: float
    box: tuple[float, float, float, float]
    """Where the object lies in the window; the rest is context."""

    def __post_init__(self) -> None:
        box = records.array("the box", self.box, np.float64, (4,))
        if sizes(box).min() < 1 or np.abs(box).max() > 2 * MAX_WINDOW:
            raise ValueError(f"the object's box in its window is empty or far off: {self.box}")
        self._settle(
            window=records.size("the window", self.window, 1, MAX_WINDOW),
            weights=records.array(
                "the weights", np.ravel(self.weights), np.float32, (None,), records.MAX_WEIGHT
            ),
            bias=records.real("the bias", self.bias),
            box=tuple(box.tolist()),
        )

    @property
    def height(self) -> float:
        """The object's height in the window."""
        return self.box[3] - self.box[1]

    def objects(self, windows: Boxes) -> Boxes:
        """The objects' boxes in windows that lie anywhere in an image."""
        return _mapped(windows, np.divide(self.box, self.window * 2))

    def windows(self, objects: Boxes) -> Boxes:
        """The windows around objects' boxes: the inverse of `objects`."""
        x0, y0, x1, y1 = self.box
        edges = np.array([-x0, -y0, self.window[0] - x0, self.window[1] - y0])
        return _mapped(objects, edges / ((x1 - x0, y1 - y0) * 2))


def _mapped(boxes: Boxes, shares: NDArray[np.float64]) -> Boxes:
    """The box that lies at `shares` of the way across and down each box."""
    near, far = boxes[:, [0, 1, 0, 1]], boxes[:, [2, 3, 2, 3]]
    return np.ascontiguousarray(near + (far - near) * shares)


@dataclass(frozen=True)
class Calibration(Record):
    """Platt's map from a score s to the probability 1 / (1 + exp(−(slope × s + offset)))."""

    slope: float = 1.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        slope = records.real("the slope", self.slope, 1e-12, 1e12)
        self._settle(slope=slope, offset=records.real("the offset", self.offset))

    def __call__(self, scores: ArrayLike) -> NDArray[np.float64]:
        odds = self.slope * np.asarray(scores, np.float64) + self.offset
        probabilities: NDArray[np.float64] = np.exp(-np.logaddexp(0, -odds))
        return probabilities


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Record):
    """The scan proposes hits, `stages` rescore them, `fusion` merges them into detections."""

    descriptor: Descriptor
    components: tuple[Component, ...]
    label: str = DEFAULT_LABEL
    floor: float = -1.0
    """The least linear score that makes a window a hit."""
    stages: tuple[SecondStage, ...] = ()
    fusion: tuple[Fusion, ...] = (Greedy(iou=0.3, overlap=0.65),)
    calibration: Calibration = Calibration()
    threshold: float = 0.5
    """The least calibrated score of a detection, unless the caller gives another."""
    stride: Size | None = None
    """The pixels between windows at every level; None for the descriptor's own stride."""
    scale_step: float = 1.05
    first_scale: float = 1.0
    """How much the image is shrunk at the first level; below 1 it is enlarged."""
    padding: Size = (16, 16)
    aspect_ratio: float | None = None
    """Set where boxes are compared at one width-to-height ratio, as people's are."""
    about: str = ""
    """Free text: what it was trained on, and the terms of that data."""

    def __post_init__(self) -> None:
        records.member("descriptor", self.descriptor, Descriptor)
        records.member("calibration", self.calibration, Calibration)
        records.member("about", self.about, str)
        self._settle(
            components=records.members("components", self.components, Component, 1, MAX_COMPONENTS),
            label=str(records.member("label", self.label, str)),
            floor=records.real("floor", self.floor),
            stages=records.members("stages", self.stages, SecondStage, 0, MAX_STEPS),
            fusion=records.members("fusion", self.fusion, Fusion, 0, MAX_STEPS),
            threshold=records.real("threshold", self.threshold, 0, 1),
            scale_step=records.real("scale_step", self.scale_step, MIN_SCALE_STEP, 1000),
            first_scale=records.real("first_scale", self.first_scale, 1 / MAX_UPSAMPLING, 1000),
            padding=records.size("padding", self.padding, 0, MAX_WINDOW),
        )
        if self.stride is not None:
            self._settle(stride=records.size("stride", self.stride, 1, MAX_WINDOW))
        if self.aspect_ratio is not None:
            self._settle(aspect_ratio=records.real("aspect_ratio", self.aspect_ratio, 0.01, 100))
        for component in self.components:
            self._check_length(component)

    def _check_length(self, component: Component) -> None:
        shape, (width, height) = self.descriptor.shape(component.window), component.window
        if not all(shape):
            raise ValueError(f"a {width}×{height} window is smaller than the descriptor's block")
        if component.weights.size != np.prod(shape):
            raise ValueError(
                f"a {width}×{height} window needs {np.prod(shape)} weights "
                f"({'×'.join(map(str, shape))}), not {component.weights.size}"
            )

    @property
    def descriptors(self) -> tuple[Descriptor, ...]:
        """Every descriptor for which a scene must be ready."""
        return (self.descriptor, *(each for stage in self.stages for each in stage.descriptors))

    @property
    def uses_motion(self) -> bool:
        """Whether a scene needs the frame before."""
        return any(stage.uses_motion for stage in self.stages)

    def rescore(self, scene: Scene, hits: Hits) -> Hits:
        """The scan's hits after every second stage."""
        for stage in self.stages:
            hits = stage(scene, hits)
        return hits

    def fuse(self, hits: Hits) -> Hits:
        return hits.fused(self.fusion)

    def finish(self, scene: Scene, hits: Hits) -> Hits:
        """The scan's hits rescored, fused and cut to the image; still uncalibrated."""
        hits = self.fuse(self.rescore(scene, hits))
        boxes = hits.xyxy.clip(0, scene.size * 2)
        return replace(hits, xyxy=boxes)[areas(boxes) > 0]
