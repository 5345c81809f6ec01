"""The detections from which a video stage learns, each with its features and whether it is right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hogscan.boxes import covered, iou, with_aspect_ratio
from hogscan.datasets import Sample
from hogscan.descriptors import Descriptor, Features
from hogscan.images import Pixels, to_rgb8
from hogscan.model import Hits, Model, Scene
from hogscan.model.scan import Scanner
from hogscan.motion import VideoFeatures
from hogscan.training import examples
from hogscan.training.job import Job

MOST_A_FRAME = 24

_GAPS = (-1, -1, -2, -2, -3, 1, 2, 3)
"""Other frames than the one before stand for other frame rates, and for the opposite direction."""
_SHAKE = 6
_NOISE = 6
_LEAST_VISIBLE = 0.3
_MATCH = 0.5
_RANDOM_NEGATIVES = 1


class Candidates(NamedTuple):
    rows: Features
    correct: NDArray[np.bool_]
    scores: NDArray[np.float64]
    """The model's scores; NaN for boxes that only add to the examples."""


def gather(
    model: Model,
    features: VideoFeatures,
    samples: Sequence[Sample],
    job: Job,
    *,
    vary: bool,
    mirror: bool,
) -> Candidates:
    """The model's detections in `samples`. To `vary` imitates other cameras and frame rates."""
    scanner, descriptors = Scanner([model]), [*model.descriptors, *features.descriptors]

    def describe(index: int) -> Candidates:
        sample, random = samples[index], job.random("motion", index)
        if vary:
            scene = _varied_scene(sample, descriptors, random)
        else:
            scene = examples.scene_of(sample, descriptors, motion=True)
        (hits,) = scanner(scene)
        for stage in model.stages:
            hits = stage(scene, hits)
        hits = hits[np.argsort(-hits.scores, kind="stable")[:MOST_A_FRAME]]
        correct, counted = _judge(hits, sample, model)
        boxes, correct, scores = hits.xyxy[counted], correct[counted], hits.scores[counted]
        if vary:
            component = model.components[0]
            easy = examples.random_negatives(
                model, component, sample, scene.size, _RANDOM_NEGATIVES, random
            )
            boxes = np.vstack([boxes, component.objects(easy)])
            correct, scores = (
                np.r_[correct, [False] * len(easy)],
                np.r_[scores, [np.nan] * len(easy)],
            )
        mirrors = (False, True) if mirror else (False,)
        rows = np.vstack([features(scene, boxes, mirrored) for mirrored in mirrors])
        correct, scores = (np.tile(each, len(mirrors)) for each in (correct > 0, scores))
        return Candidates(rows, correct, scores)

    found = job.map(f"{model.label}: video candidates", describe, range(len(samples)))
    return Candidates(*map(np.concatenate, zip(*found, strict=True)))


def _judge(hits: Hits, sample: Sample, model: Model) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which hits match an object, and which count: not those on hidden objects or ignore regions."""
    if sample.visibility is not None:
        sample = sample.ignoring(sample.visibility < _LEAST_VISIBLE)
    boxes = with_aspect_ratio(hits.xyxy, model.aspect_ratio) if model.aspect_ratio else hits.xyxy
    correct = iou(boxes, examples.objects_of(sample, model)).max(axis=1, initial=0) >= _MATCH
    ignored = covered(boxes, sample.ignore_regions(model.label)).max(axis=1, initial=0) >= _MATCH
    return correct, correct | ~ignored


def _varied_scene(sample: Sample, descriptors: Sequence[Descriptor], random: Generator) -> Scene:
    other = sample.load_neighbour(int(random.choice(_GAPS)))
    if other is None:
        return examples.scene_of(sample, descriptors, motion=True)
    return Scene(sample.load(), descriptors, Scene(_shaken(other, random), descriptors))


def _shaken(pixels: Pixels, random: Generator) -> Pixels:
    """Half the time, the frame as a noisy camera in an unsteady hand would have taken it."""
    if random.random() < 0.5:
        return pixels
    shifted = np.roll(to_rgb8(pixels), random.integers(-_SHAKE, _SHAKE + 1, 2), (0, 1))
    noise = random.integers(-_NOISE, _NOISE + 1, (*shifted.shape[:2], 1), np.int16)
    return (shifted + noise).clip(0, 255).astype(np.uint8)
