"""The windows of an annotated image that serve as positive and as negative examples."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hogscan.boxes import Boxes, centres, covered, from_centres, iou, sizes, with_aspect_ratio
from hogscan.datasets import Sample
from hogscan.descriptors import Descriptor
from hogscan.fusion import Greedy
from hogscan.images import Pixels, to_rgb8
from hogscan.model import Component, Hits, Model, Scene
from hogscan.model.definition import MAX_UPSAMPLING
from hogscan.model.scan import Scanner
from hogscan.records import Size

MARGIN = -1.0
"""A negative with a higher score than this violates the SVM's margin."""

_MOST_IOU = 0.3
_MOST_IGNORED = 0.2
_MINING_STEP = 1.2
_SMALLEST_PART = 0.4
_SMALL_IMAGE = 1500
"""Images are enlarged up to this many cells for mining, to show the parts of their objects."""


def scene_of(
    sample: Sample, descriptors: Sequence[Descriptor], *, grey: bool = False, motion: bool = False
) -> Scene:
    """The sample made ready for `descriptors`; with `motion`, the frame before it too."""

    def scene(pixels: Pixels, previous: Scene | None = None) -> Scene:
        if grey and pixels.ndim == 3:
            pixels = np.asarray(Image.fromarray(to_rgb8(pixels)).convert("L"))
        return Scene(pixels, descriptors, previous)

    before = sample.load_neighbour() if motion else None
    return scene(sample.load(), None if before is None else scene(before))


def objects_of(sample: Sample, model: Model) -> Boxes:
    """The boxes that `model` should find, at its aspect ratio if it has one."""
    objects = sample.objects(model.label)
    return with_aspect_ratio(objects, model.aspect_ratio) if model.aspect_ratio else objects


def nearest_components(objects: Boxes, components: Sequence[Component]) -> NDArray[np.intp]:
    """For each box, the component that is most like it in shape."""
    own, theirs = _log_aspects(objects), _log_aspects(np.array([each.box for each in components]))
    return np.abs(own[:, None] - theirs).argmin(axis=1)  # type: ignore[no-any-return]


def positive_windows(
    component: Component,
    objects: Boxes,
    step: Size,
    random: np.random.Generator,
    copies: int = 1,
    mirror: bool = True,
) -> Boxes:
    """Windows around objects, copy by copy, then all of them again mirrored.

    The first copy is exact. The others are off by as much as a scan's windows, `step` pixels
    apart, would be. Like those, none is stretched: it matches its object in area.
    """
    shape = sizes(np.array(component.box))
    scales = np.sqrt(sizes(objects).prod(axis=1, keepdims=True) / shape.prod())
    noise = random.uniform(-1, 1, (1 + mirror, copies, len(objects), 3))
    noise[:, 0] = 0
    middles = centres(objects) + noise[..., :2] * scales * step * 0.375
    boxes = from_centres(middles, shape * scales * np.exp(0.05 * noise[..., 2:]))
    windows = component.windows(boxes.reshape(-1, 4))
    mirrored = windows[copies * len(objects) :]
    mirrored[:] = mirrored[:, [2, 1, 0, 3]]
    return windows


def is_background(boxes: Boxes, sample: Sample, model: Model) -> NDArray[np.bool_]:
    """Which boxes are clear of ignore regions and match no object. A part of one is background."""
    matches = iou(boxes, objects_of(sample, model)).max(axis=1, initial=0)
    ignored = covered(boxes, sample.ignore_regions(model.label)).max(axis=1, initial=0)
    return (matches < _MOST_IOU) & (ignored < _MOST_IGNORED)  # type: ignore[no-any-return]


def random_negatives(
    model: Model,
    component: Component,
    sample: Sample,
    size: Size,
    count: int,
    random: np.random.Generator,
) -> Boxes:
    """Up to `count` background windows in an image of `size`; a quarter are parts of objects."""
    shape, objects, tries = sizes(np.array(component.box)), objects_of(sample, model), 4 * count
    largest = float((size / shape).min())
    smallest = min(model.first_scale, largest / 1.5)
    extents = shape * smallest * (largest / smallest) ** random.random((tries, 1)) ** 2
    regions = np.tile([0.0, 0.0, *size], (tries, 1))
    if len(objects):
        regions[::4] = objects[random.integers(len(objects), size=count)]
        room = (sizes(regions[::4]) / shape).min(axis=1, keepdims=True)
        extents[::4] = shape * room * random.uniform(0.3, 0.55, (count, 1))
    corners = regions[:, :2] + random.random((tries, 2)) * (sizes(regions) - extents)
    boxes = np.hstack([corners, corners + extents])
    return component.windows(boxes[is_background(boxes, sample, model)][:count])


def hard_negatives(
    model: Model, scene: Scene, sample: Sample, count: int, random: np.random.Generator
) -> Hits:
    """The `count` best-scoring and distinct hits of the linear scan that are background.

    The scan is coarse, but its levels fall differently at each call.
    """
    cells = math.prod(scene.size) / math.prod(model.descriptor.grid_stride)
    first = model.first_scale
    first = min(first, max(first * _SMALLEST_PART, math.sqrt(cells / _SMALL_IMAGE)))
    first = max(first, 1 / MAX_UPSAMPLING) * _MINING_STEP ** random.random()
    (hits,) = Scanner([replace(model, first_scale=first, scale_step=_MINING_STEP)])(scene)
    return false_alarms(hits, sample, model, count)


def false_alarms(hits: Hits, sample: Sample, model: Model, count: int) -> Hits:
    """The `count` best-scoring and distinct of `hits` that are background."""
    # A young model fires everywhere, and testing every hit would take longer than the scan.
    hits = hits[np.argsort(-hits.scores, kind="stable")[: 20 * count + 50 * len(sample.labels)]]
    hits = hits[is_background(hits.xyxy, sample, model)]
    return hits[Greedy(iou=0.5)(hits.xyxy, hits.scores).best[:count]]


def _log_aspects(boxes: Boxes) -> NDArray[np.float64]:
    return np.log(sizes(boxes)[:, 0] / sizes(boxes)[:, 1])
