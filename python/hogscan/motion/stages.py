"""Second stages for video. In a still image, a first frame, or after a cut, they change nothing."""

import math
from dataclasses import dataclass, replace

import numpy as np

from hogscan import records
from hogscan.boxes import Boxes, centres, from_centres, sizes
from hogscan.descriptors import Descriptor, Features
from hogscan.fusion import Fusion
from hogscan.model import Hits, Scene, SecondStage
from hogscan.motion.base import MotionDescriptor
from hogscan.motion.frames import GREY, FramePair
from hogscan.records import Record, Size
from hogscan.rescoring import Classifier, WindowFeatures
from hogscan.rescoring.features import MAX_LENGTH, MAX_VIEW

_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Fuse(SecondStage):
    """Fuses the hits early, so that later stages look at each object once."""

    fusion: tuple[Fusion, ...]

    def __post_init__(self) -> None:
        self._settle(fusion=records.members("fusion", self.fusion, Fusion))

    def __call__(self, scene: Scene, hits: Hits) -> Hits:
        return hits.fused(self.fusion)


@dataclass(frozen=True)
class MotionFeatures(Record):
    """One row for each box: the motion in its window, resampled to `size`.

    context: the window's width and height as multiples of the box's.
    """

    descriptor: MotionDescriptor
    size: Size
    context: tuple[float, float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        records.member("descriptor", self.descriptor, MotionDescriptor)
        context = records.array("context", self.context, np.float64, (2,)).tolist()
        self._settle(
            size=records.size("the motion window", self.size, 1, MAX_VIEW),
            context=tuple(records.real("context", side, 0.01, 100) for side in context),
        )
        records.whole("the number of a window's motion features", self.length, 1, MAX_LENGTH)

    @property
    def length(self) -> int:
        return math.prod(self.descriptor.shape(self.size))

    def __call__(self, pair: FramePair, boxes: Boxes, mirrored: bool = False) -> Features:
        """The row of each box, or of its mirror image."""
        extents = sizes(boxes) * self.context * (-1 if mirrored else 1, 1)
        windows, shifts = from_centres(centres(boxes), extents), pair.shifts(boxes)
        movement = pair.movement(windows, shifts, self.size, *self.descriptor.needs)
        return self.descriptor.describe(movement).reshape(len(boxes), self.length)


@dataclass(frozen=True)
class VideoFeatures(Record):
    """A box's appearance, followed by its motion. Either may be left out."""

    appearance: WindowFeatures | None = None
    motion: MotionFeatures | None = None

    def __post_init__(self) -> None:
        records.member("appearance", self.appearance, WindowFeatures | None)
        records.member("motion", self.motion, MotionFeatures | None)
        if not self.length:
            raise ValueError("video features need appearance, motion or both")

    @property
    def descriptors(self) -> tuple[Descriptor, ...]:
        return (GREY, *(self.appearance.descriptors if self.appearance else ()))

    @property
    def length(self) -> int:
        return sum(part.length for part in (self.appearance, self.motion) if part)

    def __call__(self, scene: Scene, boxes: Boxes, mirrored: bool = False) -> Features:
        """The row of each box. Where the scene has no motion to read, its flow counts as zero."""
        parts = [self.appearance(scene, boxes, mirrored)] if self.appearance else []
        if self.motion and (pair := FramePair.of(scene)):
            parts.append(self.motion(pair, boxes, mirrored))
        elif self.motion:
            parts.append(np.zeros((len(boxes), self.motion.length), np.float32))
        return np.hstack(parts)


@dataclass(frozen=True, eq=False, kw_only=True)
class VideoRescore(SecondStage):
    """Scores the doubtful hits afresh: `carry` times the old score, plus the classifier's.

    doubt: the least and the greatest score that is looked at again. Lower hits keep their scores.
    bonus: what higher hits gain, so that those which the classifier raises do not overtake them.
    """

    uses_motion = True

    features: VideoFeatures
    classifier: Classifier
    carry: float = 1.0
    doubt: tuple[float, float] = (-1e30, 1e30)
    bonus: float = 0.0

    def __post_init__(self) -> None:
        records.member("features", self.features, VideoFeatures)
        records.member("classifier", self.classifier, Classifier)
        self._settle(
            carry=records.real("carry", self.carry, 0, 1000),
            doubt=tuple(records.array("doubt", self.doubt, np.float64, (2,)).tolist()),
            bonus=records.real("bonus", self.bonus),
        )
        if self.classifier.length != self.features.length:
            raise ValueError(
                f"the classifier reads {self.classifier.length} features, "
                f"but its window has {self.features.length}"
            )

    @property
    def descriptors(self) -> tuple[Descriptor, ...]:
        return self.features.descriptors

    def __call__(self, scene: Scene, hits: Hits) -> Hits:
        if not len(hits) or FramePair.of(scene) is None:
            return hits
        low, high = self.doubt
        scores = hits.scores + self.bonus * (hits.scores > high)
        doubtful = np.flatnonzero((hits.scores >= low) & (hits.scores <= high))
        for first in range(0, len(doubtful), _ROWS_AT_ONCE):
            rows = doubtful[first : first + _ROWS_AT_ONCE]
            verdicts = self.classifier(self.features(scene, hits.xyxy[rows]))
            scores[rows] = self.carry * scores[rows] + verdicts
        return replace(hits, scores=scores)[np.isfinite(scores)]
