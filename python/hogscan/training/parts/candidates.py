"""The boxes from which parts are learned: the objects, and the model's right and wrong hits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hogscan.boxes import Boxes, centres, iou, sizes
from hogscan.datasets import Sample
from hogscan.model import Hits, Model, Scene
from hogscan.model.scan import Scanner
from hogscan.rescoring.parts import Part
from hogscan.rescoring.parts.part import STRIDE, Places
from hogscan.training import examples
from hogscan.training.job import Job
from hogscan.training.parts.layout import part_boxes

UNKNOWN = -1
"""The place of a part that nobody has boxed."""

_FLOOR = -1.5
"""The scan has been fitted to these images, so its false alarms here score unusually low."""
_RIGHT = 0.6
_MOST_COPIES = 4
_NEGATIVES = 20_000
_WRONG_PER_IMAGE = (10, 300)


@dataclass(frozen=True)
class Candidates:
    """Those of one image."""

    sample: Sample
    grey: bool
    boxes: Boxes
    """Mirrored where x0 and x1 are swapped."""
    scores: NDArray[np.float64]
    """The first stage's; NaN for the objects' own boxes."""
    positive: NDArray[np.bool_]
    places: Places
    """Candidates × parts: where the annotations put each part, or `UNKNOWN`."""

    def scene(self, parts: Sequence[Part]) -> Scene:
        return examples.scene_of(self.sample, [part.descriptor for part in parts], grey=self.grey)


def gather(
    model: Model,
    parts: Sequence[Part],
    samples: Sequence[Sample],
    job: Job,
    *,
    most_positives: int,
    mirror: bool,
    grey: float,
) -> list[Candidates]:
    """Each sample's candidates. `grey` is the share of the images with objects to turn grey."""
    scanner = Scanner([replace(model, floor=min(model.floor, _FLOOR))])
    room = most_positives / sum(len(sample.objects(model.label)) for sample in samples)
    copies = int(np.clip(room - 1, 1, _MOST_COPIES))
    wrong = int(np.clip(_NEGATIVES / len(samples), *_WRONG_PER_IMAGE))
    motion = model.uses_motion

    def of(index: int) -> Candidates:
        sample, random = samples[index], job.random("part candidates", index)
        objects = examples.objects_of(sample, model)
        is_grey = len(objects) > 0 and random.random() < grey
        scene = examples.scene_of(sample, model.descriptors, grey=is_grey, motion=motion)
        (hits,) = scanner(scene)
        hits = model.rescore(scene, hits)
        hits = hits[np.argsort(-hits.scores, kind="stable")]
        owners = np.flatnonzero(random.random(len(objects)) < room / (1 + copies))
        right, matched = _right_hits(hits, objects[owners], copies)
        false = examples.false_alarms(hits, sample, model, wrong)
        boxes = np.vstack([objects[owners], right.xyxy, false.xyxy])
        scores = np.r_[np.full(len(owners), np.nan), right.scores, false.scores]
        owners = np.r_[owners, owners[matched]]
        turned = mirror & (random.random(len(boxes)) < 0.5)
        boxes[turned] = boxes[turned][:, [2, 1, 0, 3]]
        places, boxed = np.full((len(boxes), len(parts)), UNKNOWN), part_boxes(sample, model.label)
        for column, part in zip(places[: len(owners)].T, parts, strict=True):
            if part.name in boxed:
                column[:] = _places(part, boxes[: len(owners)], boxed[part.name][owners])
        positive = np.arange(len(boxes)) < len(owners)
        return Candidates(sample, is_grey, boxes, scores, positive, places)

    return list(job.map(f"{model.label}: candidates for parts", of, range(len(samples))))


def _right_hits(hits: Hits, objects: Boxes, count: int) -> tuple[Hits, NDArray[np.intp]]:
    """The first `count` hits on each object, and which object each is on."""
    matches = iou(objects, hits.xyxy) >= _RIGHT
    owners, rows = np.nonzero(matches & (matches.cumsum(axis=1) <= count))
    return hits[rows], owners


def _places(part: Part, objects: Boxes, boxes: Boxes) -> Places:
    """The place nearest to each box's centre. In a mirror, a left hand lies out of its range."""
    offsets = (centres(boxes) - centres(objects)) / sizes(objects) * part.frame
    distances = np.linalg.norm(offsets[:, None] - part.offsets, axis=2)
    distances = np.nan_to_num(distances, nan=math.inf)
    return np.where(distances.min(axis=1) <= 2 * STRIDE, distances.argmin(axis=1), UNKNOWN)
