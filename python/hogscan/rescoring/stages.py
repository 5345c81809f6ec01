"""The two steps of which a cascade is made: thin the hits out, then judge those that are left."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hogscan import records
from hogscan.boxes import Boxes
from hogscan.descriptors import Descriptor
from hogscan.fusion import Greedy
from hogscan.model import Hits, Scene, SecondStage
from hogscan.rescoring.classifiers import NEVER, Classifier
from hogscan.rescoring.features import WindowFeatures
from hogscan.rescoring.regression import BoxRegression, Offsets, moved, reflected

_VALUES_AT_ONCE = 2**20
"""Features held at one time. They stay in the cache, however many hits there are."""
_LEAST_PIXELS = 320 * 240


@dataclass(frozen=True, kw_only=True)
class Shortlist(SecondStage):
    """Keeps the hits that are worth a closer look, best first.

    iou: of two hits that overlap by more than this, only the stronger stays.
    density: the most hits to keep for each megapixel. A small image counts as 320×240.
    sure: hits that score this much stay however many there are, so that no crowd is cut short.
    """

    iou: float = 0.6
    density: float = 300.0
    sure: float = 0.0

    def __post_init__(self) -> None:
        self._settle(
            iou=records.real("iou", self.iou, 0, 1),
            density=records.real("density", self.density, 0, 1e9),
            sure=records.real("sure", self.sure),
        )

    def __call__(self, scene: Scene, hits: Hits) -> Hits:
        best = self._suppress(hits.xyxy, hits.scores).best
        most = math.ceil(self.density * max(math.prod(scene.size), _LEAST_PIXELS) / 1e6)
        return hits[best[: max(most, int(np.count_nonzero(hits.scores[best] >= self.sure)))]]

    @cached_property
    def _suppress(self) -> Greedy:
        return Greedy(iou=self.iou)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rescore(SecondStage):
    """Describes each hit's window afresh, then scores it, moves it, or both.

    classifiers: the new score is the sum of theirs, and of `carry` times the old one.
    regression: moves and resizes the box, after it has been scored.
    floor: hits that score less are dropped, as are those that a classifier rejects early.
    mirror: hits that score this much are judged in a mirror too, and the two verdicts averaged.
    """

    features: WindowFeatures
    classifiers: tuple[Classifier, ...] = ()
    regression: BoxRegression | None = None
    carry: float = 0.0
    floor: float = NEVER
    mirror: float | None = None

    def __post_init__(self) -> None:
        records.member("features", self.features, WindowFeatures)
        records.member("regression", self.regression, BoxRegression | None)
        self._settle(
            classifiers=records.members("classifiers", self.classifiers, Classifier, 0, 16),
            carry=records.real("carry", self.carry, 0, 1000),
            floor=records.real("floor", self.floor),
            mirror=None if self.mirror is None else records.real("mirror", self.mirror),
        )
        for reader in (*self.classifiers, self.regression):
            if reader is not None and reader.length != self.features.length:
                raise ValueError(
                    f"the {type(reader).__name__} reads {reader.length} features, "
                    f"but its window has {self.features.length}"
                )

    @property
    def descriptors(self) -> tuple[Descriptor, ...]:
        return self.features.descriptors

    def __call__(self, scene: Scene, hits: Hits) -> Hits:
        if not len(hits):
            return hits
        scores, offsets = self._judge(scene, hits.xyxy, False)
        carried = self.carry * hits.scores
        if self.mirror is not None:
            again = np.flatnonzero(scores + carried >= self.mirror)
            other_scores, other_offsets = self._judge(scene, hits.xyxy[again], True)
            scores[again] = (scores[again] + other_scores) / 2
            offsets[again] = (offsets[again] + reflected(other_offsets)) / 2
        scores += carried
        boxes = hits.xyxy if self.regression is None else moved(hits.xyxy, offsets)
        return replace(hits, xyxy=boxes, scores=scores)[scores >= self.floor]

    def _judge(
        self, scene: Scene, boxes: Boxes, mirrored: bool
    ) -> tuple[NDArray[np.float64], Offsets]:
        scores, offsets = np.zeros(len(boxes)), np.zeros((len(boxes), 4))
        step = _VALUES_AT_ONCE // self.features.length
        for batch in (slice(first, first + step) for first in range(0, len(boxes), step)):
            rows = self.features(scene, boxes[batch], mirrored)
            for classifier in self.classifiers:
                scores[batch] += classifier(rows)
            if self.regression is not None:
                offsets[batch] = self.regression(rows)
        return scores, offsets
