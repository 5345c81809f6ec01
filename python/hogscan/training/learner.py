"""The one training loop (Fig. 4.13): fit, scan for false alarms, add them, and fit again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan import records
from hogscan.boxes import Boxes
from hogscan.datasets import Sample
from hogscan.descriptors import Features
from hogscan.errors import DatasetError
from hogscan.model import Model, Scene
from hogscan.threads import parallel_map
from hogscan.training import examples
from hogscan.training.job import Job
from hogscan.training.pool import Pool
from hogscan.training.svm import Hyperplane, fit_svm

_POSITIVES = 6000
_MOST_COPIES = 6
_RANDOM_NEGATIVES = 2000
_MOST_RANDOM = 100
_HARD_NEGATIVES = 1200
_FEWEST_HARD = 20
_FIRST_BATCH = 8
_LARGEST_BATCH = 2048
_POSITIVE_WEIGHT = 1000
"""However few the positives are, together they count as this many examples."""
_SETTLED = 0.1
"""Mining ends when a pass over the images adds less than this share to the SVM's objective."""


@dataclass(frozen=True)
class Lesson:
    """How the linear classifier is taught."""

    mirror: bool = True
    jitter: bool = True
    grey: float = 0.0
    """The share of the images with objects that are turned grey."""
    cost: float = 1.0
    """The SVM's C, in units that suit any descriptor: 1 is about the thesis's 0.01 for R-HOG."""
    passes: int | None = None
    """The most passes of mining; by default from 2 for thousands of images to 6 for a few."""

    def __post_init__(self) -> None:
        records.flag("mirror", self.mirror)
        records.flag("jitter", self.jitter)
        records.real("grey", self.grey, 0, 1)
        records.real("cost", self.cost, 1e-6, 1e6)
        if self.passes is not None:
            records.whole("passes", self.passes, 0, 1000)


class Learner:
    """Learns the weights of a blank model's components. The rest of the model stays as it is."""

    def __init__(
        self, blank: Model, samples: Sequence[Sample], lesson: Lesson = Lesson(), job: Job = Job()
    ) -> None:
        self._blank, self._samples, self._lesson, self._job = blank, samples, lesson, job
        # The solver's copy of the rows that it works on may need as much again.
        memory = job.memory // (2 * len(blank.components))
        self._students = [_Student(each.weights.size, memory) for each in blank.components]

    def learn(self) -> Model:
        self._add_positives()
        self._add_random_negatives()
        for student in self._students:
            if student.pool.positive.all():
                raise DatasetError(
                    f"the images show no background for {self._blank.label!r} outside their "
                    "boxes; add images without such objects as negatives"
                )
            student.begin(self._lesson.cost)
        passes = self._lesson.passes
        if passes is None:
            passes = min(2 + 300 // len(self._samples), 6)
        for number in range(passes):
            loss = self._mine(number)
            if loss < _SETTLED * sum(student.objective() for student in self._students):
                break
        return self._model([student.plane for student in self._students])

    def without(self, left_out: ArrayLike) -> Model:
        """After `learn`: the model refitted to nothing from the samples with these indices."""
        return self._model([student.without(left_out) for student in self._students])

    def _model(self, planes: Sequence[Hyperplane]) -> Model:
        pairs = zip(self._blank.components, planes, strict=True)
        components = (
            replace(each, weights=plane.weights, bias=plane.bias) for each, plane in pairs
        )
        return replace(self._blank, components=tuple(components))

    def _add_positives(self) -> None:
        model, lesson = self._blank, self._lesson
        objects = [examples.objects_of(sample, model) for sample in self._samples]
        kinds = [examples.nearest_components(boxes, model.components) for boxes in objects]
        counts = np.bincount(np.concatenate(kinds), minlength=len(self._students))
        if not counts.all():
            raise DatasetError(f"there are no objects labelled {model.label!r} to learn from")
        # Each component's part of the budget is at most a third filled by positives.
        room = np.array([student.pool.capacity // 3 for student in self._students])
        shares = room / (counts * (1 + lesson.mirror))
        copies = np.minimum(shares, _POSITIVES / (counts * (1 + lesson.mirror))).astype(int)
        copies = copies.clip(1, _MOST_COPIES if lesson.jitter else 1)
        chosen = np.concatenate(kinds)
        for kind, share in enumerate(shares):
            rows = self._job.random("choice", kind).permutation(np.flatnonzero(chosen == kind))
            chosen[rows[math.floor(share * len(rows)) :]] = -1
        kinds = np.split(chosen, np.cumsum([len(boxes) for boxes in objects])[:-1])

        def describe(index: int) -> list[Features]:
            random = self._job.random("positives", index)
            grey = random.random() < lesson.grey
            scene = examples.scene_of(self._samples[index], [model.descriptor], grey=grey)
            step = model.descriptor.grid_stride
            windows = [
                examples.positive_windows(
                    each, objects[index][kinds[index] == k], step, random, copies[k], lesson.mirror
                )
                for k, each in enumerate(model.components)
            ]
            return self._describe(scene, windows)

        indices = [index for index, kind in enumerate(kinds) if (kind >= 0).any()]
        self._add(indices, self._job.map(f"{model.label}: objects", describe, indices), True)

    def _add_random_negatives(self) -> None:
        model, order = self._blank, self._job.random("start").permutation(len(self._samples))
        # The images without objects come first, for they surely have background.
        empty = [index for index in order if not len(self._samples[index].objects(model.label))]
        indices = sorted({*empty[:100], *order[:100]})
        count = min(math.ceil(_RANDOM_NEGATIVES / len(indices)), _MOST_RANDOM)

        def describe(index: int) -> list[Features]:
            sample, random = self._samples[index], self._job.random("negatives", index)
            scene = examples.scene_of(sample, [model.descriptor])
            windows = [
                examples.random_negatives(model, each, sample, scene.size, count, random)
                for each in model.components
            ]
            return self._describe(scene, windows)

        self._add(indices, parallel_map(describe, indices), False)

    def _mine(self, number: int) -> float:
        """One pass over the images, which returns the loss of the negatives that it found."""
        order = self._job.random("order", number).permutation(len(self._samples)).tolist()
        batches = _batches(order, _FIRST_BATCH if number == 0 else max(len(order) // 2, 64))
        losses = chain.from_iterable(self._mine_batch(number, batch) for batch in batches)
        title = f"{self._blank.label}: mining, pass {number + 1}"
        return sum(self._job.track(title, losses, len(order)))

    def _mine_batch(self, number: int, indices: list[int]) -> Iterator[float]:
        model = self._model([student.plane for student in self._students])
        find = partial(self._find_hard, replace(model, floor=examples.MARGIN), number)
        for index, found in zip(indices, parallel_map(find, indices), strict=True):
            pairs = zip(self._students, found, strict=True)
            yield sum(student.add_hard(*hard, index) for student, hard in pairs)
        for student in self._students:
            student.fit()

    def _find_hard(
        self, model: Model, number: int, index: int
    ) -> list[tuple[Features, NDArray[np.float64]]]:
        sample, random = self._samples[index], self._job.random("mining", number, index)
        scene = examples.scene_of(sample, [model.descriptor])
        count = min(max(_HARD_NEGATIVES // len(self._samples), _FEWEST_HARD), _MOST_RANDOM)
        hits = examples.hard_negatives(model, scene, sample, count * len(self._students), random)
        own = [hits[hits.components == kind] for kind in range(len(self._students))]
        windows = [each.windows(hit.xyxy) for each, hit in zip(model.components, own, strict=True)]
        return list(zip(self._describe(scene, windows), (hit.scores for hit in own), strict=True))

    def _describe(self, scene: Scene, windows: Sequence[Boxes]) -> list[Features]:
        pairs = zip(self._blank.components, windows, strict=True)
        return [scene.describe(self._blank.descriptor, boxes, each.window) for each, boxes in pairs]

    def _add(self, indices: list[int], found: Iterator[list[Features]], positive: bool) -> None:
        for index, features in zip(indices, found, strict=True):
            for student, rows in zip(self._students, features, strict=True):
                student.pool.add(rows, positive, index)


class _Student:
    """One component's examples, and its latest fit to them."""

    def __init__(self, length: int, memory: int) -> None:
        self.pool = Pool(length, memory)

    def begin(self, cost: float) -> None:
        some = self.pool.features[:: 1 + len(self.pool) // 256]
        self._cost = 0.3 * cost / max(float(some.var(axis=0).sum()), 1e-12)
        self.plane = fit_svm(self.pool.features, self.pool.positive, self._costs())
        self.pool.scores[:] = self.plane(self.pool.features)

    def add_hard(self, features: Features, scores: NDArray[np.float64], source: int) -> float:
        """Returns the loss that they add."""
        self.pool.add(features, False, source, scores)
        return self._cost * float(np.square(scores - examples.MARGIN).sum())

    def fit(self) -> None:
        self.plane = fit_svm(self.pool.features, self.pool.positive, self._costs(), self.plane)
        self.pool.scores[:] = self.plane(self.pool.features)

    def without(self, sources: ArrayLike) -> Hyperplane:
        kept = ~np.isin(self.pool.sources, sources)
        if len(set(self.pool.positive[kept])) < 2:
            # The rest of the images cannot teach this component, so it finds nothing.
            return Hyperplane(np.zeros_like(self.plane.weights), -1e9)
        return fit_svm(self.pool.features, self.pool.positive, self._costs() * kept, self.plane)

    def objective(self) -> float:
        slack = np.maximum(1 - np.where(self.pool.positive, 1, -1) * self.pool.scores, 0)
        return float(np.square(self.plane.weights).sum() / 2 + (self._costs() * slack**2).sum())

    def _costs(self) -> NDArray[np.float64]:
        weight = max(1, _POSITIVE_WEIGHT / self.pool.positive.sum())
        return self._cost * np.where(self.pool.positive, weight, 1.0)


def _batches(order: list[int], size: int) -> Iterator[list[int]]:
    """Ever larger, for a young model learns from a few images. Sorted, so that video plays on."""
    first = 0
    while first < len(order):
        size = min(size, _LARGEST_BATCH)
        yield sorted(order[first : first + size])
        first, size = first + size, 3 * size
