"""The part detectors (7.1): fit them, move every example to its best response, and fit again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogscan.descriptors import Features
from hogscan.rescoring.classifiers import Scores
from hogscan.rescoring.parts import Part
from hogscan.training.calibration import platt
from hogscan.training.examples import MARGIN
from hogscan.training.folds import folds
from hogscan.training.job import Job
from hogscan.training.parts.candidates import UNKNOWN, Candidates
from hogscan.training.pool import Pool
from hogscan.training.svm import Hyperplane, fit_svm

_POSITIVE_WEIGHT = 1000
"""However few the positives are, together they count as this many examples."""
_FIRST_NEGATIVES = 4
"""Before there is a detector to tell the hard negatives, one in this many is used."""
_TOLERANCE = 1e-3


class Learned(NamedTuple):
    parts: list[Part]
    responses: list[list[Scores]]
    """By image and part: the candidates' scores, from a refit that has not seen that image."""
    appearances: list[Features]
    """For each part, the descriptors of its positives."""


def row_length(parts: Sequence[Part]) -> int:
    return sum(part.template.weights.size for part in parts)


def learn_parts(
    blanks: Sequence[Part],
    images: Sequence[Candidates],
    label: str,
    rounds: int,
    cost: float,
    job: Job,
) -> Learned:
    # The solver's copy of the rows that it works on may need as much again.
    share = job.memory // (2 * row_length(blanks))
    students = [_Student(part, share * part.template.weights.size, cost) for part in blanks]
    for number in range(rounds + 1):
        for positive in (True, False):
            indices = [i for i, image in enumerate(images) if (image.positive == positive).any()]
            title = f"{label}: parts {'of objects' if positive else 'in background'}, {number + 1}"
            look = partial(_examples, [each.part for each in students], positive, number == 0)
            found = job.map(title, look, [images[index] for index in indices])
            for index, rows in zip(indices, found, strict=True):
                for student, (features, scores) in zip(students, rows, strict=True):
                    student.add(features, scores, positive, index)
        for student in students:
            student.fit()
    responses = _unseen_responses(students, images, label, job)
    positive = np.concatenate([image.positive for image in images])
    parts = [
        replace(student.part, calibration=platt(np.vstack(scores).max(axis=1), positive))
        for student, scores in zip(students, zip(*responses, strict=True), strict=True)
    ]
    return Learned(parts, responses, [student.positives() for student in students])


def _examples(
    parts: Sequence[Part], positive: bool, blank: bool, image: Candidates
) -> list[tuple[Features, Scores]]:
    """Each part's examples: where it is boxed, else where it scores best, else its nominal place."""
    scene, found = image.scene(parts), []
    rows = np.flatnonzero(image.positive == positive)
    rows = rows[::_FIRST_NEGATIVES] if blank and not positive else rows
    boxes = image.boxes[rows]
    for part, boxed in zip(parts, image.places[rows].T, strict=True):
        places, scores = np.full(len(rows), part.nominal), np.zeros(len(rows), np.float32)
        if not blank:
            responses = part.scan(scene, boxes)
            places, scores = responses.argmax(axis=1), responses.max(axis=1)
        places, kept = np.where(boxed == UNKNOWN, places, boxed), positive | (scores > MARGIN)
        found.append((part.describe(scene, boxes[kept], places[kept]), scores[kept]))
    return found


def _unseen_responses(
    students: Sequence["_Student"], images: Sequence[Candidates], label: str, job: Job
) -> list[list[Scores]]:
    """A fusion that saw the scores of training examples would trust the most overfitted part."""
    judges = [[student.part for student in students]] * len(images)
    for fold in folds([image.sample for image in images], label):
        refitted = [student.without(fold.left_out) for student in students]
        for index in fold.held_out:
            judges[index] = refitted

    def respond(index: int) -> list[Scores]:
        scene = images[index].scene(judges[index])
        return [part.scan(scene, images[index].boxes) for part in judges[index]]

    return list(job.map(f"{label}: responses of parts", respond, range(len(images))))


class _Student:
    """One part's examples, positives first, and its latest fit to them."""

    def __init__(self, blank: Part, memory: int, cost: float) -> None:
        self.part, self._cost = blank, cost
        self._pool = Pool(blank.template.weights.size, memory)
        self._plane: Hyperplane | None = None
        self._realigned = 0

    def add(self, features: Features, scores: Scores, positive: bool, source: int) -> None:
        """After a fit the same positives come again, and take the place of their old rows."""
        if positive and self._plane is not None:
            self._pool.features[self._realigned :][: len(features)] = features
            self._realigned += len(features)
        else:
            self._pool.add(features, positive, source, scores)

    def positives(self) -> Features:
        return self._pool.features[self._pool.positive]

    def fit(self) -> None:
        if self._plane is None:
            some = self._pool.features[:: 1 + len(self._pool) // 256]
            self._cost /= max(float(some.var(axis=0).sum()), 1e-12)
        self._plane, self._realigned = self._solve(np.ones(len(self._pool), bool)), 0
        self._pool.scores[:] = self._plane(self._pool.features)
        self.part = self._with(self._plane)

    def without(self, sources: NDArray[np.intp]) -> Part:
        kept = ~np.isin(self._pool.sources, sources)
        both = len(set(self._pool.positive[kept])) == 2
        return self._with(self._solve(kept)) if both else self.part

    def _solve(self, kept: NDArray[np.bool_]) -> Hyperplane:
        positive = self._pool.positive
        costs = self._cost * np.where(positive, max(1, _POSITIVE_WEIGHT / positive.sum()), 1)
        return fit_svm(self._pool.features, positive, costs * kept, self._plane, _TOLERANCE)

    def _with(self, plane: Hyperplane) -> Part:
        template = replace(self.part.template, weights=plane.weights, bias=plane.bias)
        return replace(self.part, template=template)
