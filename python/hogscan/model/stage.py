"""The contract between the scan and the stronger classifiers that may follow it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hogscan._core import descriptor as _core
from hogscan.boxes import Boxes
from hogscan.descriptors import Descriptor, Features
from hogscan.fusion import Fusion
from hogscan.images import ImageLike, load_image
from hogscan.records import Record, Size


class Scene:
    """An image made ready for some descriptors. It keeps no reference to the caller's pixels."""

    def __init__(
        self, image: ImageLike, descriptors: Iterable[Descriptor], previous: "Scene | None" = None
    ) -> None:
        """`previous` is the frame before, in a video. One of another size is disregarded."""
        extractors = [descriptor.extractor for descriptor in descriptors]
        self.pyramid = _core.Pyramid(load_image(image), extractors)
        self.size: Size = self.pyramid.size
        before = previous if previous and previous.size == self.size else None
        self.previous = before.pyramid if before else None
        self.notes: dict[object, Any] = {}
        """What stages leave for each other, and for themselves at the next frame."""
        self.previous_notes: dict[object, Any] = before.notes if before else {}

    def describe(self, descriptor: Descriptor, windows: Boxes, size: Size) -> Features:
        """One row of features for each window, resampled to `size`. Swapped x0 and x1 mirror."""
        maps = descriptor.extractor.crops(self.pyramid, windows, size)
        return maps.reshape(len(maps), int(np.prod(maps.shape[1:])))


@dataclass(frozen=True, eq=False)
class Hits:
    """Candidates on their way to becoming detections, with uncalibrated scores."""

    xyxy: Boxes
    """Boxes that hug the object; they may run off the image."""
    scores: NDArray[np.float64]
    components: NDArray[np.int64]
    """Which of the model's components proposed each."""
    parts: Boxes | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Hits":
        parts = None if self.parts is None else self.parts[rows]
        return Hits(self.xyxy[rows], self.scores[rows], self.components[rows], parts)

    def fused(self, steps: Iterable[Fusion]) -> "Hits":
        hits = self
        for fusion in steps:
            fused = fusion(hits.xyxy, hits.scores)
            hits = replace(hits[fused.best], xyxy=fused.xyxy, scores=fused.scores)
        return hits


class SecondStage(Record, ABC):
    """A step between the scan and fusion, which drops, moves or rescores hits."""

    uses_motion: ClassVar[bool] = False
    """Whether it looks at `Scene.previous`."""

    @property
    def descriptors(self) -> tuple[Descriptor, ...]:
        """The descriptors for which the scene must be ready."""
        return ()

    @abstractmethod
    def __call__(self, scene: Scene, hits: Hits) -> Hits: ...
