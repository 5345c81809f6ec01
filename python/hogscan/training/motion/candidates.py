"""The detections from which a video stage learns: their features, and which are right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hogscan.boxes import covered, iou, sizes, with_aspect_ratio
from hogscan.datasets import Sample
from hogscan.descriptors import Descriptor, Features
from hogscan.images import Pixels, to_rgb8
from hogscan.model import Hits, Model, Scene
from hogscan.model.scan import Scanner
from hogscan.motion import VideoFeatures
from hogscan.training import examples
from hogscan.training.job import Job

MOST_A_FRAME = 24

_GAPS = (-1, -1, -2, -2, -3, 1, 2, 3, 0, 0)
"""Other frames than the one before stand for other frame rates and the opposite direction. The
frame itself stands for a scene at rest, in which the flow of mere noise must count for nothing."""
_SHAKE = 6
_NOISE = 8
_LEAST_VISIBLE = 0.3
_MATCH = 0.5


class Candidates(NamedTuple):
    rows: Features
    correct: NDArray[np.bool_]
    scores: NDArray[np.float64]
    """The model's scores; NaN for the random background that makes sure of some negatives."""


def gather(
    model: Model, features: VideoFeatures, samples: Sequence[Sample], job: Job, mirror: bool
) -> Candidates:
    """The model's detections in `samples`, as if filmed by various cameras at various rates."""
    scanner, descriptors = Scanner([model]), [*model.descriptors, *features.descriptors]
    component = model.components[0]

    def describe(index: int) -> Candidates:
        sample, random = samples[index], job.random("motion", index)
        scene = _varied_scene(sample, descriptors, random)
        (hits,) = scanner(scene)
        hits = model.rescore(scene, hits)
        hits = hits[np.argsort(-hits.scores, kind="stable")[:MOST_A_FRAME]]
        correct, counted = _judge(hits, sample, model)
        boxes, correct, scores = hits.xyxy[counted], correct[counted], hits.scores[counted]
        easy = examples.random_negatives(model, component, sample, scene.size, 1, random)
        boxes = np.vstack([boxes, component.objects(easy)])
        correct, scores = np.pad(correct, (0, len(easy))), np.r_[scores, [np.nan] * len(easy)]
        mirrors = (False, True) if mirror else (False,)
        rows = np.vstack([features(scene, boxes, mirrored) for mirrored in mirrors])
        return Candidates(rows, np.tile(correct, len(mirrors)), np.tile(scores, len(mirrors)))

    found = job.map(f"{model.label}: video candidates", describe, range(len(samples)))
    return Candidates(*map(np.concatenate, zip(*found, strict=True)))


def _judge(hits: Hits, sample: Sample, model: Model) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which hits match an object, and which count: none on hidden or ignored objects."""
    if sample.visibility is not None:
        sample = sample.ignoring(sample.visibility < _LEAST_VISIBLE)
    boxes = with_aspect_ratio(hits.xyxy, model.aspect_ratio) if model.aspect_ratio else hits.xyxy
    objects = examples.objects_of(sample, model)
    correct = iou(boxes, objects).max(axis=1, initial=0) >= _MATCH
    ignored = covered(boxes, sample.ignore_regions(model.label)).max(axis=1, initial=0) >= _MATCH
    # A box around an object that is too small for the model is no fair example of background.
    least = model.first_scale * min(component.height for component in model.components)
    ignored |= (covered(objects[sizes(objects)[:, 1] < least], boxes) >= _MATCH).any(axis=0)
    return correct, correct | ~ignored


def _varied_scene(sample: Sample, descriptors: Sequence[Descriptor], random: Generator) -> Scene:
    gap = int(random.choice(_GAPS))
    other = sample.load_neighbour(gap)
    if other is None:
        return examples.scene_of(sample, descriptors, motion=True)
    if gap == 0 or random.random() < 0.5:
        other = _shaken(other, random)
    return Scene(sample.load(), descriptors, Scene(other, descriptors))


def _shaken(pixels: Pixels, random: Generator) -> Pixels:
    """The frame as a noisy camera in an unsteady hand would have taken it."""
    shifted = np.roll(to_rgb8(pixels), random.integers(-_SHAKE, _SHAKE + 1, 2), (0, 1))
    most = random.integers(1, _NOISE + 1)
    noise = random.integers(-most, most + 1, (*shifted.shape[:2], 1), np.int16)
    return np.asarray((shifted + noise).clip(0, 255), np.uint8)
