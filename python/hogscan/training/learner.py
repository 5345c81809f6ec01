"""The one training loop (Fig. 4.13): fit, scan for false alarms, add them, and fit again."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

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
from hogscan.training.student import Student
from hogscan.training.svm import Hyperplane

_POSITIVES = 6000
_MOST_COPIES = 6
_INFORMATIVE_COPIES = 4
_RANDOM_NEGATIVES = 2000
_MOST_RANDOM = 100
_HARD_NEGATIVES = 1200
_FEWEST_HARD = 20
_MOST_PASSES = 8
_FIRST_BATCH = 8
_LARGEST_BATCH = 2048
_SETTLED = 0.1
"""Mining ends when a batch of images seen before adds under this share to the SVM's objective."""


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
    """The passes of mining over the images; by default, until they bring little more."""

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
        self._students = [Student(each.weights.size, memory) for each in blank.components]

    def learn(self) -> Model:
        rows = self._add_positives()
        self._add_random_negatives()
        for student, each in zip(self._students, rows, strict=True):
            if student.pool.positive.all():
                raise DatasetError(
                    f"the images show no background for {self._blank.label!r} outside their "
                    "boxes; add images without such objects as negatives"
                )
            # Many copies of few objects would be fitted too closely.
            student.begin(self._lesson.cost * min(1, _INFORMATIVE_COPIES / each))
        for number in range(_MOST_PASSES if self._lesson.passes is None else self._lesson.passes):
            if self._mine(number):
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

    def _add_positives(self) -> list[int]:
        """Returns how many rows an object gives, for each component."""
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
        return [int(each) * (1 + lesson.mirror) for each in copies]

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

    def _mine(self, number: int) -> bool:
        """One pass over the images. It ends early, with True, when the hard negatives run out."""
        order = self._job.random("order", number).permutation(len(self._samples)).tolist()
        size = _FIRST_BATCH if number == 0 else max(len(order) // 3, 64)
        may_stop = number > 0 and self._lesson.passes is None
        with self._job.bar(f"{self._blank.label}: mining, pass {number + 1}", len(order)) as tick:
            for batch in _batches(order, size):
                loss = self._mine_batch(number, batch, tick)
                if may_stop and loss < _SETTLED * sum(each.objective() for each in self._students):
                    return True
        return False

    def _mine_batch(self, number: int, indices: list[int], tick: Callable[[], object]) -> float:
        """Adds these images' hard negatives and refits. Returns the loss that they brought."""
        model, loss = self._model([student.plane for student in self._students]), 0.0
        find = partial(self._find_hard, replace(model, floor=examples.MARGIN), number)
        for index, found in zip(indices, parallel_map(find, indices), strict=True):
            for student, (features, scores) in zip(self._students, found, strict=True):
                loss += student.add_hard(features, scores, index)
            tick()
        for student in self._students:
            student.fit()
        return loss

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


def _batches(order: list[int], size: int) -> Iterator[list[int]]:
    """Ever larger, for a young model learns from a few images. Sorted, so that video plays on."""
    first = 0
    while first < len(order):
        size = min(size, _LARGEST_BATCH)
        if len(order) - first < 1.5 * size:  # A short last batch would look as if it were settled.
            size = len(order)
        yield sorted(order[first : first + size])
        first, size = first + size, 3 * size
