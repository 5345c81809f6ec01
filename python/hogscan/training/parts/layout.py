"""Which parts to learn: the thesis's for people, tiles of other shapes, and any that are boxed."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan.boxes import Boxes, centres, sizes
from hogscan.datasets import Sample
from hogscan.descriptors import HOG, Descriptor
from hogscan.model import Model
from hogscan.records import Size
from hogscan.rescoring.parts import Part
from hogscan.rescoring.parts.part import STRIDE
from hogscan.training.design import blank_component

FINE = HOG(gamma="sqrt", cell=4)

_PEOPLE = ("person", "people", "pedestrian", "pedestrians", "human")
_UPRIGHT = 0.6
_HEIGHT = 96
_SIDE = 64
"""Other objects are resampled to this many pixels squared, as people about are."""
_ELONGATED = 1.5
_MOST_BOXED = 6
_FEWEST_BOXES = 5
_MOST_REACH = 8


def blank_part(
    name: str,
    descriptor: Descriptor,
    window: Size,
    size: ArrayLike,
    frame: ArrayLike,
    centre: ArrayLike,
    reach: Size,
) -> Part:
    """A part that has yet to learn, of `size` in the middle of its window. See `Part`."""
    template = blank_component(descriptor, window, np.asarray(size, np.float64))
    (width, height), (x, y) = np.asarray(frame).tolist(), np.asarray(centre).tolist()
    return Part(
        name=name,
        descriptor=descriptor,
        template=template,
        frame=(width, height),
        centre=(x, y),
        reach=reach,
    )


def nominal_parts(model: Model) -> list[Part]:
    """Head and shoulders, torso and legs for upright people; otherwise thirds or quarters."""
    aspect = _aspect(model)
    if model.label.casefold() in _PEOPLE and aspect < _UPRIGHT:
        return _body_parts((_HEIGHT * aspect, _HEIGHT))
    if aspect >= _ELONGATED:
        names, tiles = ["left", "middle", "right"], (3, 1)
    elif aspect <= 1 / _ELONGATED:
        names, tiles = ["top", "middle", "bottom"], (1, 3)
    else:
        names, tiles = ["top left", "top right", "bottom left", "bottom right"], (2, 2)
    frame = _frame(model)
    size = frame / tiles
    return [
        blank_part(
            name, FINE, _window(size), size, frame, size * (x, y) + (size - frame) / 2, (2, 2)
        )
        for name, (y, x) in zip(names, np.ndindex(tiles[::-1]), strict=True)
    ]


def boxed_parts(model: Model, samples: Sequence[Sample]) -> list[Part]:
    """The parts that the samples box most often, each with the size and range that they show."""
    frame = _frame(model)
    seen: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    for sample in samples:
        objects = sample.objects(model.label)
        zoom = np.tile(sizes(objects) / frame, 2)
        for name, boxes in part_boxes(sample, model.label).items():
            framed = np.hstack([centres(boxes) - centres(objects), sizes(boxes)]) / zoom
            seen[name].extend(framed[np.isfinite(framed).all(axis=1)])
    common = sorted(seen, key=lambda name: (-len(seen[name]), name))[:_MOST_BOXED]
    return [
        _fitted_to(name, np.array(seen[name]), frame)
        for name in common
        if len(seen[name]) >= _FEWEST_BOXES
    ]


def part_boxes(sample: Sample, label: str) -> dict[str, Boxes]:
    """For each part, a row for each of `sample.objects(label)`: NaN where it is not boxed."""
    own = (sample.labels == label) & ~sample.ignore
    return {name: boxes[own] for name, boxes in sample.parts.items()}


def _body_parts(frame: tuple[float, float]) -> list[Part]:
    """The windows of A.3, the descriptors of 7.1 and the ranges of 7.2.1."""
    torso, legs = HOG(gamma="sqrt"), HOG(gamma="sqrt", cell=4, block=3)
    return [
        blank_part("head", FINE, (32, 32), (24, 24), frame, (0, -40), (4, 2)),
        blank_part("torso", torso, (48, 56), (32, 40), frame, (0, -12), (2, 1)),
        blank_part("legs", legs, (48, 64), (32, 48), frame, (0, 24), (2, 2)),
    ]


def _fitted_to(name: str, framed: NDArray[np.float64], frame: NDArray[np.float64]) -> Part:
    """`framed` has the x, y, width and height of each box."""
    low, high = np.quantile(framed[:, :2].clip(-frame, frame), (0.05, 0.95), axis=0)
    size = np.median(framed[:, 2:], axis=0).clip(1, frame)
    across, down = np.minimum(np.ceil((high - low) / 2 / STRIDE) + 1, _MOST_REACH)
    return blank_part(name, FINE, _window(size), size, frame, (low + high) / 2, (across, down))


def _window(size: NDArray[np.float64]) -> Size:
    """Whole cells, with one of context on each side."""
    width, height = np.maximum(STRIDE * (np.round(size / STRIDE) + 2), 16)
    return int(width), int(height)


def _frame(model: Model) -> NDArray[np.float64]:
    root = math.sqrt(_aspect(model))
    return np.array([_SIDE * root, _SIDE / root])


def _aspect(model: Model) -> float:
    shapes = sizes(np.array([component.box for component in model.components]))
    return float(np.exp(np.log(shapes[:, 0] / shapes[:, 1]).mean()).clip(1 / 16, 16))
