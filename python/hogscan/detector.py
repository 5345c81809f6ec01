"""Finding objects in images and video."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

# Importing these tells the model file about their stages.
from hogscan import motion, pretrained, records, rescoring  # noqa: F401
from hogscan.boxes import DEFAULT_LABEL, Detections
from hogscan.descriptors import HOG, Descriptor
from hogscan.descriptors.base import MAX_WINDOW
from hogscan.errors import ModelError
from hogscan.files import PathLike
from hogscan.images import ImageLike
from hogscan.model import Component, Hits, Model, Scene, file
from hogscan.model.definition import MAX_UPSAMPLING
from hogscan.model.linear import linear_form
from hogscan.model.scan import Scanner, ScoreMap, Search, scan_settings
from hogscan.records import SizeLike

if TYPE_CHECKING:
    from hogscan.batch import Failure


class Detector:
    """Finds the objects of one or more labels. It is immutable: threads may share it."""

    def __init__(self, *models: Model) -> None:
        self.models: tuple[Model, ...] = records.members(
            "models", models, Model, 1, file.MAX_MODELS
        )
        passes: dict[object, list[Model]] = {}
        for model in models:
            passes.setdefault(scan_settings(model), []).append(model)
        self._scanners = [Scanner(sharing) for sharing in passes.values()]
        self._descriptors = [each for model in models for each in model.descriptors]

    @classmethod
    def pretrained(cls, name: str = "person") -> "Detector":
        """A bundled model: person, person-fast, person-dalal, person-parts or person-motion."""
        return cls.load(pretrained.path_of(name))

    @classmethod
    def load(cls, path: PathLike) -> "Detector":
        return cls(*file.read(path))

    @classmethod
    def open(cls, name_or_path: PathLike) -> "Detector":
        """The bundled model of that name, or else the model file at that path."""
        if name_or_path in pretrained.names():
            return cls.pretrained(os.fspath(name_or_path))
        if not Path(name_or_path).exists():
            bundled = ", ".join(pretrained.names())
            raise ModelError(f"{name_or_path}: neither a file nor a bundled model ({bundled})")
        return cls.load(name_or_path)

    @classmethod
    def from_linear(
        cls,
        model: Any,
        descriptor: Descriptor = HOG(),
        window: SizeLike = (64, 128),
        *,
        bias: float | None = None,
        margin: SizeLike = 0,
        label: str = DEFAULT_LABEL,
    ) -> "Detector":
        """A detector from a fitted scikit-learn linear model or pipeline, or a weight vector.

        It must have been fitted to `descriptor(window_pixels).ravel()`. A vector may end in its
        bias. `margin` is the context around the object, in pixels on each side. Each detection's
        score is the logistic function of the model's `decision_function`.
        """
        width, height = window = records.size("the window", window, 1, MAX_WINDOW)
        weights, offset = linear_form(model, int(np.prod(descriptor.shape(window))), bias)
        x, y = records.size("the margin", margin, 0, MAX_WINDOW)
        component = Component(
            window, weights.astype(np.float32), offset, (x, y, width - x, height - y)
        )
        return cls(Model(descriptor=descriptor, components=(component,), label=label))

    @classmethod
    def combine(cls, detectors: Iterable["Detector"]) -> "Detector":
        """One detector for all their labels. Those with one descriptor share a single pass."""
        return cls(*(model for detector in detectors for model in detector.models))

    def save(self, path: PathLike) -> None:
        file.write(path, self.models)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(model.label for model in self.models))

    @property
    def threshold(self) -> float:
        """The default threshold; the lowest, where there are several labels."""
        return min(model.threshold for model in self.models)

    @property
    def aspect_ratio(self) -> float | None:
        """The width-to-height ratio at which its boxes are compared with true ones, if any."""
        ratios = {model.aspect_ratio for model in self.models}
        return ratios.pop() if len(ratios) == 1 else None

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of its model file."""
        return hashlib.sha256(file.serialise(self.models)).hexdigest()

    def detect(
        self,
        image: ImageLike,
        threshold: float | None = None,
        min_height: float | None = None,
        max_height: float | None = None,
        stride: SizeLike | None = None,
        scale_step: float | None = None,
    ) -> Detections:
        """The objects in a file, a PIL image, or a grey or RGB array, best first.

        threshold: the least score, from 0 to 1; 0 gives every candidate that the model keeps.
        min_height, max_height: the heights to look for, in pixels. The image is enlarged to find
            objects smaller than the model's own.
        stride: the pixels between windows at each level. scale_step: the ratio between levels.

        The model has its own default for each.
        """
        search = self.check_options(threshold, min_height, max_height, stride, scale_step)
        return self._find(Scene(image, self._descriptors), threshold, search)

    def detect_batch(
        self, paths: Iterable[Any], **options: Any
    ) -> Iterator[tuple[Any, "Detections | Failure"]]:
        """Each path with its detections: lazily, in order, on all cores.

        It takes the options of `detect`, and those of `hogscan.batch.detect_batch`.
        """
        from hogscan.batch import detect_batch

        return detect_batch(self, paths, **options)

    def detect_video(
        self, source: PathLike | Iterable[ImageLike], threshold: float | None = None, **options: Any
    ) -> Iterator[Detections]:
        """One result for each frame of a video file, a folder of frames, or any iterable of them.

        Results carry their frame's index and time. It takes the options of `detect`.
        """
        return self._follow(source, threshold, self.check_options(threshold, **options))

    def check_options(
        self,
        threshold: float | None = None,
        min_height: float | None = None,
        max_height: float | None = None,
        stride: SizeLike | None = None,
        scale_step: float | None = None,
    ) -> Search:
        """Raises the ValueError that `detect` would for these options, before any work."""
        if threshold is not None:
            records.real("threshold", threshold, 0, 1)
        search = Search(min_height, max_height, stride, scale_step)
        for scanner in self._scanners:
            scanner.first_scale(search)
        return search

    def decision_function(self, windows: NDArray[Any] | Iterable[ImageLike]) -> NDArray[np.float64]:
        """The uncalibrated linear score of each image, all the size of the first window."""
        model = self.models[0]
        component, features = model.components[0], model.descriptor.batch(windows)
        if len(features) and features.shape[1:] != model.descriptor.shape(component.window):
            raise ValueError("the images must be {}×{}, like the window".format(*component.window))
        rows = features.reshape(len(features), component.weights.size)
        return np.asarray(rows @ component.weights, np.float64) + component.bias

    def score_map(
        self,
        image: ImageLike,
        scale: float = 1.0,
        stride: SizeLike | None = None,
        component: int = 0,
    ) -> ScoreMap:
        """The linear score of every window of one level, where the image is shrunk by `scale`."""
        model = self.models[0]
        scanner = Scanner([replace(model, components=(model.components[component],))])
        step = records.size("stride", stride or model.descriptor.grid_stride, 1, MAX_WINDOW)
        scale = records.real("scale", scale, 1 / MAX_UPSAMPLING, 1e6)
        return scanner.score_map(Scene(image, [model.descriptor]), scale, step)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.models

    def __repr__(self) -> str:
        return f"<Detector of {', '.join(map(repr, self.labels))}>"

    def _follow(
        self, source: PathLike | Iterable[ImageLike], threshold: float | None, search: Search
    ) -> Iterator[Detections]:
        from hogscan.video import read_video

        uses_motion = any(model.uses_motion for model in self.models)
        scene = None
        for frame in read_video(source):
            scene = Scene(frame.pixels, self._descriptors, scene if uses_motion else None)
            yield self._find(scene, threshold, search, frame=frame.index, time=frame.time)

    def _find(
        self, scene: Scene, threshold: float | None, search: Search, **when: Any
    ) -> Detections:
        found = [
            _detections(model, scene, hits, threshold, when)
            for scanner in self._scanners
            for model, hits in zip(scanner.models, scanner(scene, search), strict=True)
        ]
        return found[0] if len(found) == 1 else Detections.concatenate(found)


def _detections(
    model: Model, scene: Scene, hits: Hits, threshold: float | None, when: dict[str, Any]
) -> Detections:
    hits = model.finish(scene, hits)
    boxes, scores = hits.xyxy, model.calibration(hits.scores)
    kept = scores >= (model.threshold if threshold is None else threshold)
    parts = None if hits.parts is None else hits.parts[kept]
    return Detections(boxes[kept], scores[kept], model.label, parts, image_size=scene.size, **when)
