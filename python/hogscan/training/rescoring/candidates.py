"""The boxes from which a second stage learns, and the features that suit a model's objects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from hogscan.boxes import Boxes, centres, from_centres, sizes
from hogscan.datasets import Sample
from hogscan.descriptors import FHOG
from hogscan.model import Model, Scene
from hogscan.model.scan import Scanner
from hogscan.rescoring import Shortlist, View, WindowFeatures
from hogscan.training import examples

_SHIFT = 0.75
"""A scan errs this much less in position, as a share of an object's size, than in log scale."""
_WIDER = 4
_LOWER = 0.2
"""A model errs less on the images that taught it, so training digs deeper than detection will."""
_CELL = 6
_CELLS_A_VIEW = 96


def default_features(model: Model, views: Sequence[float], colour: bool) -> WindowFeatures:
    """FHOG of the first component's window; each view has so many times the usual cells a side."""
    component = model.components[0]
    window = np.array(component.window)
    cells = window * np.sqrt(_CELLS_A_VIEW / window.prod())

    def grid(fineness: float, pixels: int) -> tuple[int, int]:
        width, height = np.maximum(np.round(cells * fineness), 1).astype(int).tolist()
        return width * pixels, height * pixels

    descriptor = FHOG(cell=_CELL, bins=6, interpolate=True, gamma="sqrt")
    return WindowFeatures(
        tuple(View(descriptor, grid(fineness, _CELL)) for fineness in views),
        tuple(window / sizes(np.array(component.box))),
        grid(1, 2) if colour else None,
    )


def near_misses(model: Model, objects: Boxes, spread: float, random: Generator) -> Boxes:
    """For each object, a box of its component's shape that is off by about `spread` in scale."""
    shapes = sizes(np.array([component.box for component in model.components]))
    shapes = shapes[examples.nearest_components(objects, model.components)]
    sides = np.sqrt(sizes(objects).prod(axis=1, keepdims=True))
    shapes *= sides / np.sqrt(shapes.prod(axis=1, keepdims=True))
    noise = spread * random.normal(size=(len(objects), 3)).clip(-2.2, 2.2)
    middles = centres(objects) + _SHIFT * sides * noise[:, :2]
    return from_centres(middles, shapes * np.exp(noise[:, 2:]))


class FalseAlarms:
    """Finds the background boxes that would reach a stage placed after `model`'s own."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._scanner = Scanner([replace(model, floor=model.floor - _LOWER)])
        self._stages = [
            replace(stage, density=stage.density * _WIDER) if type(stage) is Shortlist else stage
            for stage in model.stages
        ]

    def __call__(self, scene: Scene, sample: Sample) -> Boxes:
        """Best first."""
        (hits,) = self._scanner(scene)
        for stage in self._stages:
            # Tested at every step, so that objects take up no room on a shortlist.
            hits = stage(scene, hits[examples.is_background(hits.xyxy, sample, self._model)])
        hits = hits[examples.is_background(hits.xyxy, sample, self._model)]
        return hits.xyxy[np.argsort(-hits.scores, kind="stable")]
