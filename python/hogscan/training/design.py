"""Choosing a model's windows, cells and scales from the boxes that it must find."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hogscan.boxes import Boxes, from_centres, sizes, with_aspect_ratio
from hogscan.descriptors import FHOG, Descriptor
from hogscan.fusion import Greedy
from hogscan.model import Component, Model
from hogscan.model.definition import MAX_UPSAMPLING
from hogscan.records import Size
from hogscan.training.examples import nearest_components
from hogscan.training.survey import Faults

_SIDE = 8
"""An object covers about this many cells squared; the thesis's people cover 5×12."""
_CELLS = (8, 6, 4)
_ENLARGEMENT = 2.5
"""Enlarging small objects finds them better than small cells do, but beyond this it is slow."""
_REACH = 0.85
"""The scan starts this far below the small objects, for new images hold smaller ones."""
_MOST_COMPONENTS = 4
_FEWEST_OBJECTS = 8
_LIKE = 1.5
"""Boxes of one area whose aspect ratios differ by this factor have an IoU of 0.69."""
_UNLIKE = 2.25
"""At this factor it is 0.5, so that a detection could not count as a match."""
_MOST_ELONGATED = 64


@dataclass(frozen=True)
class Wishes:
    """What the user has fixed. The boxes decide the rest."""

    descriptor: Descriptor | None = None
    window: Size | None = None
    room: tuple[float, float] | None = None
    """The most of the window that the object may take."""
    aspect_ratio: float | None = None


def blank_component(
    descriptor: Descriptor, window: Size, size: tuple[float, float] | NDArray[np.float64]
) -> Component:
    """A component that has yet to learn, for objects of `size` in the middle of its window."""
    weights = np.zeros(descriptor.shape(window), np.float32)
    return Component(window, weights, 0.0, tuple(from_centres(np.divide(window, 2), size)))


def design(label: str, objects: Boxes, context: float, wishes: Wishes = Wishes()) -> Model:
    """A blank model for these boxes.

    `context` is how much image usually lies around a box, as a share of the root of its area.
    A window that reached further would learn that objects are where images end.
    """
    if wishes.aspect_ratio:
        objects = with_aspect_ratio(objects, wishes.aspect_ratio)
    width, height = sizes(objects).T
    aspects, sides = np.log(width / height), np.sqrt(width * height)
    # A few tiny boxes must not make every scan enlarge its image.
    small = _REACH * max(np.quantile(sides, 0.05), min(np.median(sides) / 2, 24))
    reach = math.sqrt(math.prod(wishes.window)) if wishes.window else _ENLARGEMENT * small
    suitable = next((cell for cell in _CELLS if _SIDE * cell <= reach), _CELLS[-1])
    descriptor = wishes.descriptor or FHOG(cell=suitable)
    cell = max(*descriptor.grid_stride, max(descriptor.block_size) // 2)
    margin = cell * min(1, _SIDE * context)
    if wishes.window is None:
        shapes = [_SIDE * cell * _unit_shape(aspect) for aspect in _typical(aspects)]
        windows = [_whole_blocks(descriptor, shape + 2 * margin) for shape in shapes]
    else:
        shape, windows = _unit_shape(np.median(aspects)), [wishes.window]
        room = wishes.room or np.maximum(np.subtract(wishes.window, 2 * margin), 1)
        shapes = [shape * (room / shape).min()]
    scale = small / math.sqrt(shapes[0].prod())
    return Model(
        descriptor=descriptor,
        components=tuple(map(blank_component, [descriptor] * len(shapes), windows, shapes)),
        label=label,
        floor=-1.25,
        fusion=(Greedy(iou=0.3, overlap=0.65, vote=0.6),),
        scale_step=1.1,
        # Large objects need no fine levels, but leave room for ones half their size.
        first_scale=min(max(scale, 1 / MAX_UPSAMPLING), max(1, scale / 2)),
        padding=(2 * cell, 2 * cell),
        aspect_ratio=wishes.aspect_ratio,
    )


def beyond_reach(model: Model, objects: Boxes) -> Faults:
    """The boxes that no window of the model's scan could match."""
    if model.aspect_ratio:
        objects = with_aspect_ratio(objects, model.aspect_ratio)
    shapes = sizes(np.array([each.box for each in model.components]))
    ratios = sizes(objects) / shapes[nearest_components(objects, model.components)]
    stretch = np.abs(np.log(ratios[:, 0] / ratios[:, 1]))
    return {
        "is much smaller than the others": ratios.prod(axis=1) < 0.5 * model.first_scale**2,
        "has a very different shape from the others": stretch > math.log(_UNLIKE),
    }


def _unit_shape(log_aspect: float) -> NDArray[np.float64]:
    limit = math.log(_MOST_ELONGATED)
    return np.exp(np.array([0.5, -0.5]) * np.clip(log_aspect, -limit, limit))  # type: ignore[no-any-return]


def _whole_blocks(descriptor: Descriptor, size: NDArray[np.float64]) -> Size:
    block, stride = np.array(descriptor.block_size), np.array(descriptor.grid_stride)
    width, height = block + stride * np.floor((size - block) / stride + 0.4).clip(0).astype(int)
    return int(width), int(height)


def _typical(aspects: NDArray[np.float64]) -> NDArray[np.float64]:
    """The fewest log aspect ratios that are like nearly all, each with enough boxes to learn."""
    best = np.median(aspects, keepdims=True)
    for count in range(2, _MOST_COMPONENTS + 1):
        if np.mean(np.abs(aspects[:, None] - best).min(axis=1) <= math.log(_LIKE)) >= 0.85:
            break
        # K-medians on a line, from even steps.
        centres = np.linspace(np.quantile(aspects, 0.05), np.quantile(aspects, 0.95), count)
        for _ in range(10):
            nearest = np.abs(aspects[:, None] - centres).argmin(axis=1)
            groups = [aspects[nearest == index] for index in np.unique(nearest)]
            centres = np.array([np.median(group) for group in groups])
        enough = [len(group) >= max(_FEWEST_OBJECTS, 0.03 * len(aspects)) for group in groups]
        if sum(enough) > len(best):
            best = centres[enough]
    return best
