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
from hogscan.training.student import Student

_FIRST_NEGATIVES = 4
"""Before there is a detector to tell the hard negatives, one in this many is used."""
_APPEARANCES = 2000


class Learned(NamedTuple):
    parts: list[Part]
    responses: list[list[Scores]]
    """By image and part: the candidates' scores, from a refit that has not seen that image."""
    appearances: list[Features]
    """For each part, the descriptors of some of its positives."""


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
    students = [_PartStudent(part, share * part.template.weights.size) for part in blanks]
    parts = list(blanks)
    for number in range(rounds + 1):
        row = 0
        for positive, kind in ((True, "objects"), (False, "false alarms")):
            indices = [i for i, image in enumerate(images) if (image.positive == positive).any()]
            look = partial(_examples, parts, positive, number == 0)
            title = f"{label}: parts of {kind}, round {number + 1}"
            found = job.map(title, look, [images[index] for index in indices])
            for index, examples in zip(indices, found, strict=True):
                for student, (features, scores) in zip(students, examples, strict=True):
                    if positive and number:
                        student.realign(row, features)
                    else:
                        student.pool.add(features, positive, index, scores)
                row += len(features)
        for student in students:
            student.fit() if number else student.begin(cost)
        parts = [student.part() for student in students]
    responses = _unseen_responses(students, images, label, job)
    labels = np.concatenate([image.positive for image in images])
    parts = [
        replace(part, calibration=platt(np.vstack(scores).max(axis=1), labels))
        for part, scores in zip(parts, zip(*responses, strict=True), strict=True)
    ]
    return Learned(parts, responses, [_some_positives(student.pool) for student in students])


def _some_positives(pool: Pool) -> Features:
    rows = np.flatnonzero(pool.positive)
    return pool.features[rows[:: 1 + len(rows) // _APPEARANCES]]


def _examples(
    parts: Sequence[Part], positive: bool, blank: bool, image: Candidates
) -> list[tuple[Features, Scores]]:
    """Each part's examples: where it is boxed, else at its best or, at first, nominal place."""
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
    students: Sequence["_PartStudent"], images: Sequence[Candidates], label: str, job: Job
) -> list[list[Scores]]:
    """A fusion that saw the scores of training examples would trust the most overfitted part."""
    judges = [[student.part() for student in students]] * len(images)
    for fold in folds([image.sample for image in images], label):
        refitted = [student.part(fold.left_out) for student in students]
        for index in fold.held_out:
            judges[index] = refitted

    def respond(index: int) -> list[Scores]:
        scene = images[index].scene(judges[index])
        return [part.scan(scene, images[index].boxes) for part in judges[index]]

    return list(job.map(f"{label}: responses of parts", respond, range(len(images))))


class _PartStudent(Student):
    """One part's examples, positives first, and its latest fit to them."""

    def __init__(self, blank: Part, memory: int) -> None:
        super().__init__(blank.template.weights.size, memory)
        self._blank = blank

    def realign(self, first: int, features: Features) -> None:
        """Replaces positives, from row `first` on."""
        self.pool.features[first : first + len(features)] = features

    def part(self, left_out: NDArray[np.intp] | None = None) -> Part:
        """As last fitted, or as refitted without some images where the others can teach it."""
        plane = self.plane
        if left_out is not None:
            others = self.pool.positive[~np.isin(self.pool.sources, left_out)]
            plane = self.without(left_out) if len(set(others)) == 2 else plane
        template = replace(self._blank.template, weights=plane.weights, bias=plane.bias)
        return replace(self._blank, template=template)
