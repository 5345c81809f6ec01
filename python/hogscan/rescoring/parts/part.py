"""A linear detector of one part of an object, and the places at which it is looked for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan import _core, records
from hogscan.boxes import Boxes, centres, from_centres, sizes
from hogscan.descriptors import Descriptor, Features
from hogscan.model import Calibration, Component, Scene
from hogscan.records import Record, Size
from hogscan.rescoring.classifiers import Scores

Places: TypeAlias = NDArray[np.intp]
"""Indices into a part's range, which runs row by row."""

STRIDE = 4
MAX_REACH = 32
MAX_SIDE = 512


@dataclass(frozen=True, eq=False, kw_only=True)
class Part(Record):
    """Sizes are in the pixels of an object whose box has been resampled to `frame`.

    template: the part's window and weights, and the box that is reported in that window.
    centre: the window's nominal place, from the centre of the object.
    reach: how many strides of 4 pixels it may stray from there, across and down.
    calibration: from its score to the probability that the part is there.

    In every method, a box whose x0 and x1 are swapped is seen in a mirror.
    """

    name: str
    descriptor: Descriptor
    template: Component
    frame: tuple[float, float]
    centre: tuple[float, float]
    reach: Size
    calibration: Calibration = Calibration()

    def __post_init__(self) -> None:
        records.member("a part's name", self.name, str)
        records.member("a part's descriptor", self.descriptor, Descriptor)
        records.member("a part's template", self.template, Component)
        records.member("a part's calibration", self.calibration, Calibration)
        records.size("a part's window", self.template.window, 1, MAX_SIDE)
        self._settle(
            frame=_point("a part's frame", self.frame, 1),
            centre=_point("a part's centre", self.centre, -MAX_SIDE),
            reach=records.size("a part's reach", self.reach, 0, MAX_REACH),
        )
        _ = self._scanner

    @property
    def grid(self) -> Size:
        """The columns and rows of its range."""
        return 2 * self.reach[0] + 1, 2 * self.reach[1] + 1

    @property
    def nominal(self) -> int:
        """The place in the middle of its range."""
        return math.prod(self.grid) // 2

    @cached_property
    def offsets(self) -> NDArray[np.float64]:
        """The x and y of each place, from the centre of the object."""
        steps = np.indices(self.grid[::-1]).reshape(2, -1)[::-1].T - self.reach
        return np.add(self.centre, STRIDE * steps, dtype=np.float64)

    def scan(self, scene: Scene, objects: Boxes) -> Scores:
        """For each object, the score at every place."""
        extent = np.add(self.template.window, np.multiply(self.reach, 2 * STRIDE))
        areas = self._in_image(objects, self.centre, extent)
        return _core.parts.responses(self._scanner, scene.pyramid, areas, self.grid, STRIDE)

    def describe(self, scene: Scene, objects: Boxes, places: Places) -> Features:
        """The descriptor at one place in each object."""
        return scene.describe(self.descriptor, self._windows(objects, places), self.template.window)

    def boxes(self, objects: Boxes, places: Places) -> Boxes:
        """Where the part lies in the image, for one place in each object."""
        return self.template.objects(self._windows(objects, places))

    def _windows(self, objects: Boxes, places: Places) -> Boxes:
        return self._in_image(objects, self.offsets[places], self.template.window)

    def _in_image(self, objects: Boxes, centre: ArrayLike, size: ArrayLike) -> Boxes:
        zoom = sizes(objects) / self.frame
        return from_centres(centres(objects) + np.multiply(zoom, centre), np.multiply(zoom, size))

    @cached_property
    def _scanner(self) -> "_core.scan.Scanner":
        linear = self.template.window, self.template.weights, self.template.bias
        return _core.scan.Scanner(self.descriptor.extractor, [linear])


class Responses(NamedTuple):
    """One part's scores throughout its range, in some candidates of one image."""

    part: Part
    scene: Scene
    objects: Boxes
    scores: Scores

    @classmethod
    def of(cls, part: Part, scene: Scene, objects: Boxes) -> "Responses":
        return cls(part, scene, objects, part.scan(scene, objects))

    def probabilities(self) -> Scores:
        return self.part.calibration(self.scores).astype(np.float32)

    def best(self, count: int) -> Places:
        """Each candidate's `count` best places, best first."""
        return np.argsort(-self.scores, axis=1, kind="stable")[:, :count]

    def describe(self, places: Places) -> Features:
        return self.part.describe(self.scene, self.objects, places)


def _point(name: str, value: ArrayLike, low: float) -> tuple[float, ...]:
    sides = records.array(name, value, np.float64, (2,)).tolist()
    return tuple(records.real(name, side, low, MAX_SIDE) for side in sides)
