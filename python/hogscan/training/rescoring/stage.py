"""Training one `Rescore` stage: gather the model's mistakes, fit, mine, and fit again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hogscan import records
from hogscan.boxes import Boxes
from hogscan.datasets import Sample
from hogscan.descriptors import Features
from hogscan.errors import DatasetError
from hogscan.model import Model, Scene
from hogscan.rescoring import BoxRegression, Classifier, Rescore, Shortlist, WindowFeatures
from hogscan.rescoring.classifiers import Scores
from hogscan.rescoring.regression import Offsets, offsets_between, reflected
from hogscan.training import examples, survey
from hogscan.training.job import Job
from hogscan.training.pool import Pool
from hogscan.training.rescoring.boosting import Boosting
from hogscan.training.rescoring.candidates import FalseAlarms, default_features, near_misses
from hogscan.training.rescoring.fitting import LinearSVM, Method, fit_regression

_MOST_COPIES = 12
_REGRESSION_SPREAD = 0.11
_RANDOM_NEGATIVES = 300
_EASY = -4.0
"""Mining passes over negatives that each classifier, on average, scores lower than this."""


@dataclass(frozen=True, kw_only=True)
class RescoreTrainer:
    """Adds a `Shortlist` and a `Rescore` to a model. Use several in turn to make a cascade.

    methods: the classifiers to fit, whose scores are added to `carry` times the earlier score.
    features: what they see. By default FHOG at the finenesses `views`, and a thumbnail if `colour`.
    regress: whether the stage also moves boxes.
    spread: how far off, in log scale, the boxes that reach the stage usually are.
    grey: the share of the images that are turned grey, so that the stage can do without colour.
    examples: the most rows to learn from. passes: the rounds of mining.
    """

    methods: tuple[Method, ...] = (Boosting(trees=256), LinearSVM())
    carry: float = 4.0
    shortlist: Shortlist = Shortlist()
    features: WindowFeatures | None = None
    views: tuple[float, ...] = (1.0, 1.5, 0.5)
    colour: bool = True
    regress: bool = True
    spread: float = 0.06
    mirror: bool = True
    grey: float = 0.25
    examples: int = 30_000
    passes: int = 1

    def __post_init__(self) -> None:
        records.real("carry", self.carry, 0, 1000)
        records.real("spread", self.spread, 0, 1)
        records.real("grey", self.grey, 0, 1)
        records.whole("examples", self.examples, 64, 10**7)
        records.whole("passes", self.passes, 0, 100)

    def __call__(
        self, model: Model, training: Sequence[Sample], held_out: Sequence[Sample], job: Job
    ) -> Model:
        from threadpoolctl import threadpool_limits

        features = self.features or default_features(model, self.views, self.colour)
        model = replace(model, stages=(*model.stages, self.shortlist))
        run = _Run(self, model, features, training, job)
        # The sums of BLAS and OpenMP would depend on the number of threads.
        with threadpool_limits(1):
            regression = run.regression() if self.regress else None
            classifiers = run.classifiers() if self.methods else ()
        stage = Rescore(
            features=features, classifiers=classifiers, regression=regression, carry=self.carry
        )
        return replace(model, stages=(*model.stages, stage))


class _Run:
    def __init__(
        self,
        settings: RescoreTrainer,
        model: Model,
        features: WindowFeatures,
        samples: Sequence[Sample],
        job: Job,
    ) -> None:
        self._settings, self._model, self._features = settings, model, features
        self._samples, self._job = samples, job
        self._objects = [examples.objects_of(sample, model) for sample in samples]
        if not any(map(len, self._objects)):
            raise DatasetError(f"there are no objects labelled {model.label!r} to learn from")
        self._grey_objects = survey.grey_share(samples, model.label) if settings.grey else 0.0
        # A solver's copy of the rows may need as much again.
        self._memory = min(job.memory // 2, 4 * settings.examples * features.length)

    def regression(self) -> BoxRegression:
        first = replace(self._features, views=self._features.views[:1], thumbnail=None)
        room = min(self._settings.examples, self._memory // (4 * first.length)) // 2

        def describe(index: int) -> tuple[Features, Offsets]:
            random = self._random("regression", index)
            objects = self._copies(index, room, random)
            boxes = near_misses(self._model, objects, _REGRESSION_SPREAD, random)
            mirrored = self._mirrored(boxes, random)
            offsets = reflected(offsets_between(boxes, objects), mirrored)
            return first(self._scene(index), boxes, mirrored), offsets

        indices = [index for index, objects in enumerate(self._objects) if len(objects)]
        found = self._job.map(f"{self._model.label}: box regression", describe, indices)
        rows, offsets = map(np.concatenate, zip(*found, strict=True))
        return fit_regression(rows, offsets, self._features.length)

    def classifiers(self) -> tuple[Classifier, ...]:
        pool = Pool(self._features.length, self._memory)
        unused = self._gather(pool)
        # These stay however easy they become, for every fit starts afresh and needs them again.
        pool.scores[:] = np.inf
        for number in range(self._settings.passes):
            if not any(map(len, unused)):
                break
            unused = self._mine(pool, unused, self._fit(pool, number + 1), number)
        return self._fit(pool, 0)

    def _gather(self, pool: Pool) -> list[Boxes]:
        """Fills most of the pool, and returns each image's false alarms that found no room."""
        model, false_alarms, third = self._model, FalseAlarms(self._model), pool.capacity // 3
        share, at_random = (math.ceil(n / len(self._samples)) for n in (third, _RANDOM_NEGATIVES))

        def describe(index: int) -> tuple[Features, Features, Boxes]:
            sample, scene = self._samples[index], self._scene(index)
            random, component = self._random("examples", index), model.components[0]
            objects = self._copies(index, third, random)
            right = near_misses(model, objects, self._settings.spread, random)
            wrong = false_alarms(scene, sample)
            count = at_random if len(wrong) < share else 0
            easy = examples.random_negatives(model, component, sample, scene.size, count, random)
            first = np.vstack([wrong[:share], component.objects(easy)])
            return self._rows(scene, right, random), self._rows(scene, first, random), wrong[share:]

        unused = []
        found = self._job.map(f"{model.label}: candidates", describe, range(len(self._samples)))
        for index, (right, wrong, rest) in enumerate(found):
            pool.add(right, True, index)
            pool.add(wrong, False, index, -np.arange(len(wrong)))
            unused.append(rest)
        if pool.positive.all():
            raise DatasetError(f"the images show no background for {model.label!r} to learn from")
        return unused

    def _mine(
        self, pool: Pool, unused: list[Boxes], classifiers: Sequence[Classifier], number: int
    ) -> list[Boxes]:
        """Adds the false alarms that `classifiers` do not dismiss, and returns the others."""

        def score(rows: Features) -> Scores:
            return np.asarray(np.mean([classifier(rows) for classifier in classifiers], axis=0))

        def describe(index: int) -> tuple[Features, Scores]:
            random = self._random(f"mining {number}", index)
            rows = self._rows(self._scene(index), unused[index], random)
            return rows, score(rows)

        indices, left = [index for index, boxes in enumerate(unused) if len(boxes)], list(unused)
        found = self._job.map(f"{self._model.label}: mining candidates", describe, indices)
        for index, (rows, scores) in zip(indices, found, strict=True):
            hard = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > _EASY)]
            pool.add(rows[hard], False, index, scores[hard])
            left[index] = np.delete(unused[index], hard, axis=0)
        return left

    def _fit(self, pool: Pool, number: int) -> tuple[Classifier, ...]:
        """Number 0 is the final fit. The others only guide mining, for which few trees suffice."""
        methods = [
            method.draft() if number and isinstance(method, Boosting) else method
            for method in self._settings.methods
        ]
        shapes, random = self._features.shapes, self._random("fit", number)
        return tuple(each.fit(pool.features, pool.positive, shapes, random) for each in methods)

    def _copies(self, index: int, room: int, random: Generator) -> Boxes:
        """An image's objects, each so often that all the images give about `room`."""
        objects = self._objects[index]
        copies = min(room / sum(map(len, self._objects)), _MOST_COPIES)
        return objects.repeat((copies + random.random(len(objects))).astype(int), axis=0)

    def _scene(self, index: int) -> Scene:
        # Where backgrounds are grey and objects are not, colour alone would tell them apart.
        chances = (self._settings.grey, self._grey_objects if len(self._objects[index]) else 0)
        grey = bool((self._random("grey", index).random(2) < chances).any())
        descriptors = [*self._model.descriptors, *self._features.descriptors]
        motion = self._model.uses_motion
        return examples.scene_of(self._samples[index], descriptors, grey=grey, motion=motion)

    def _rows(self, scene: Scene, boxes: Boxes, random: Generator) -> Features:
        return self._features(scene, boxes, self._mirrored(boxes, random))

    def _mirrored(self, boxes: Boxes, random: Generator) -> NDArray[np.bool_]:
        return random.random(len(boxes)) < self._settings.mirror / 2

    def _random(self, purpose: str, number: int) -> Generator:
        return self._job.random(f"rescoring {purpose}", len(self._model.stages), number)
