"""The second stage that judges candidates by their parts."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hogscan import records
from hogscan.boxes import Boxes
from hogscan.descriptors import Descriptor
from hogscan.model import Hits, Scene, SecondStage
from hogscan.rescoring.classifiers import Classifier
from hogscan.rescoring.parts.fusions import MAX_PARTS, PartFusion
from hogscan.rescoring.parts.part import Part, Responses

_VALUES_AT_ONCE = 2**20
"""Features held at one time, however many hits there are."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RescoreParts(SecondStage):
    """Scans each hit for every part, scores the fused responses, and reports the best places.

    carry: the new score is the classifier's plus this many times the old one.
    """

    parts: tuple[Part, ...]
    fusion: PartFusion
    classifier: Classifier
    carry: float = 0.0

    def __post_init__(self) -> None:
        records.member("fusion", self.fusion, PartFusion)
        records.member("classifier", self.classifier, Classifier)
        self._settle(
            parts=records.members("parts", self.parts, Part, 1, MAX_PARTS),
            carry=records.real("carry", self.carry, 0, 1000),
        )
        if (length := self.fusion.length(self.parts)) != self.classifier.length:
            raise ValueError(
                f"the classifier reads {self.classifier.length} features, "
                f"but {type(self.fusion).__name__} gives {length} for these parts"
            )

    @property
    def descriptors(self) -> tuple[Descriptor, ...]:
        return tuple(part.descriptor for part in self.parts)

    def __call__(self, scene: Scene, hits: Hits) -> Hits:
        scores, parts = np.empty(len(hits)), np.empty((len(hits), len(self.parts), 4))
        longest = max(part.template.weights.size + len(part.offsets) for part in self.parts)
        step = 1 + _VALUES_AT_ONCE // max(longest, self.classifier.length)
        for batch in (slice(first, first + step) for first in range(0, len(hits), step)):
            scores[batch], parts[batch] = self._judge(scene, hits.xyxy[batch])
        return replace(hits, scores=scores + self.carry * hits.scores, parts=parts)

    def _judge(self, scene: Scene, objects: Boxes) -> tuple[NDArray[np.float32], Boxes]:
        responses = [Responses.of(part, scene, objects) for part in self.parts]
        found = [each.part.boxes(objects, each.scores.argmax(axis=1)) for each in responses]
        return self.classifier(self.fusion(responses)), np.stack(found, axis=1)
