"""Chapter 4: training a window classifier as in Fig. 4.13, and scoring the test windows."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from benches.study.data import Data
from benches.study.plan import Classifier
from numpy.typing import NDArray

from hogscan.boxes import from_centres
from hogscan.datasets import Sample
from hogscan.descriptors import PCASIFT, Features
from hogscan.images import Pixels
from hogscan.model import Model, Scene
from hogscan.model.scan import Scanner
from hogscan.pretrained.recipes import people
from hogscan.threads import parallel_map
from hogscan.training import examples
from hogscan.training.design import blank_component
from hogscan.training.rescoring.fitting import KernelSVM
from hogscan.training.svm import Hyperplane, fit_svm

SCALE_STEP = 1.2
KEPT = 0.01
"""The share of the background windows, the best, whose scores are kept."""
_RANDOM, _HARD = 4, 16
"""Negatives from each background."""
_KERNEL_EXAMPLES = 7000
"""The positives, and the hardest of the negatives."""
_COST = 0.3
"""C times the features' total variance, as in `hogscan.train`: about 0.01 for R-HOG."""


class Trained(NamedTuple):
    model: Model
    features: Features
    positive: NDArray[np.bool_]


def measure(classifier: Classifier, data: Data) -> dict[str, NDArray[np.generic]]:
    """The scores of each test person and their mirror image, and of the best backgrounds."""
    model, features, positive = train(replace(classifier, kernel=False), data)
    (component,), backgrounds = model.components, data.backgrounds("test")
    scanner, linear = (
        Scanner([replace(model, floor=-1e30)]),
        Hyperplane(component.weights, component.bias),
    )
    found = list(parallel_map(lambda image: scanner(_scene(image, model))[0], backgrounds))
    counts = np.array([len(hits) for hits in found])
    floor = np.quantile(np.concatenate([hits.scores for hits in found]), 1 - KEPT)
    found = [hits[hits.scores > floor] for hits in found]
    persons = _positives(data.people(classifier.people, "test"), model)
    positives, negatives = linear(persons), [hits.scores for hits in found]
    if classifier.kernel:
        # It is too slow for every window, so it rescores those that the linear SVM keeps.
        ranks = np.argsort(np.argsort(np.where(positive, -np.inf, -linear(features))))
        rows = ranks < _KERNEL_EXAMPLES
        svm = KernelSVM().fit(features[rows], positive[rows], [], np.random.default_rng(0))
        positives = np.where(positives > floor, svm(persons), -np.inf)
        negatives = [
            svm(_describe(_scene(image, model), model, component.windows(hits.xyxy)))
            for image, hits in zip(backgrounds, found, strict=True)
        ]
    return {
        "positives": positives.reshape(-1, 2),
        "negatives": np.concatenate(negatives),
        "sources": np.repeat(np.arange(len(found)), [len(hits) for hits in found]),
        "windows": counts,
    }


@lru_cache(1)
def train(classifier: Classifier, data: Data) -> Trained:
    """Fits to random negatives, mines the backgrounds once, and fits again."""
    crops, backgrounds = data.people(classifier.people, "train"), data.backgrounds("train")
    model = _blank(classifier, crops)
    (component,), nobody = model.components, Sample(backgrounds[0])

    def random(index: int) -> Features:
        scene, rng = (
            _scene(backgrounds[index], model),
            np.random.default_rng([classifier.seed, index]),
        )
        windows = examples.random_negatives(model, component, nobody, scene.size, _RANDOM, rng)
        return _describe(scene, model, windows)

    def hard(index: int) -> Features:
        scene, rng = (
            _scene(backgrounds[index], model),
            np.random.default_rng([classifier.seed, index]),
        )
        hits = examples.hard_negatives(model, scene, nobody, _HARD, rng)
        return _describe(scene, model, component.windows(hits.xyxy))

    features, plane = _positives(crops, model), None
    positives = len(features)
    for negatives in (random, hard):
        features = np.concatenate([features, *parallel_map(negatives, range(len(backgrounds)))])
        positive = np.arange(len(features)) < positives
        if plane is None:
            cost = _COST / float(features[:: 1 + len(features) // 256].var(axis=0).sum())
        plane = fit_svm(features, positive, cost, plane)
        model = replace(
            model, components=(replace(component, weights=plane.weights, bias=plane.bias),)
        )
    return Trained(model, features, positive)


def _blank(classifier: Classifier, crops: list[Pixels]) -> Model:
    descriptor, height = classifier.descriptor, classifier.height
    if isinstance(descriptor, PCASIFT):
        descriptor = descriptor.fit(_central(crop, *classifier.window) for crop in crops)
    return Model(
        descriptor=descriptor,
        components=(
            blank_component(descriptor, classifier.window, (people.ASPECT_RATIO * height, height)),
        ),
        label=people.LABEL,
        floor=examples.MARGIN,
        stride=_window_stride(descriptor.grid_stride[0]),
        scale_step=SCALE_STEP,
        padding=0,
        aspect_ratio=people.ASPECT_RATIO,
    )


def _window_stride(block_stride: int) -> int:
    """Near 8 px, but in step with the blocks: a rate per window does not depend on it."""
    if block_stride % 8 == 0:
        return 8
    return block_stride * math.ceil(6 / block_stride)


def _positives(crops: list[Pixels], model: Model) -> Features:
    """Each crop's window, then its mirror image."""

    def both(crop: Pixels) -> Features:
        scene = _scene(crop, model)
        person = from_centres(np.divide([scene.size], 2), people.PERSON)
        (window,) = model.components[0].windows(person).round(9)
        return _describe(scene, model, np.array([window, window[[2, 1, 0, 3]]]))

    return np.concatenate(list(parallel_map(both, crops)))


def _central(crop: Pixels, width: int, height: int) -> Pixels:
    top, left = (crop.shape[0] - height) // 2, (crop.shape[1] - width) // 2
    return crop[top : top + height, left : left + width]


def _scene(image: Pixels, model: Model) -> Scene:
    return Scene(image, [model.descriptor])


def _describe(scene: Scene, model: Model, windows: NDArray[np.float64]) -> Features:
    return scene.describe(model.descriptor, windows, model.components[0].window)
