"""A cross-validated choice among the descriptors that section 4.6 of the thesis advises."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hogscan.datasets import Sample
from hogscan.descriptors import Descriptor
from hogscan.errors import DatasetError
from hogscan.model import Model
from hogscan.training.course import teach
from hogscan.training.folds import folds, thinned
from hogscan.training.job import Job
from hogscan.training.learner import Lesson
from hogscan.training.presets import CHOICES

_MOST_IMAGES = 600


def search(
    blank: Model, samples: Sequence[Sample], lesson: Lesson, job: Job
) -> tuple[Model, list[tuple[Descriptor, float]]]:
    """The blank with the best descriptor, its own winning a tie, and the AP of each one tried."""
    some = thinned(samples, blank.label, _MOST_IMAGES)
    if not any(folds(some, blank.label)):
        raise DatasetError(f"a search needs two or more images of {blank.label!r}")
    others = (replace(each, cell=blank.descriptor.grid_stride) for each in CHOICES)
    descriptors = [each for each in others if each != blank.descriptor and _fits(each, blank)]
    blanks = [_with_descriptor(blank, each) for each in [blank.descriptor, *descriptors]]
    quiet = replace(job, progress=False)
    reports = (teach(each, some, lesson=lesson, job=quiet).report for each in blanks)
    tracked = job.track(f"{blank.label}: search", reports, len(blanks), "descriptor")
    scores = [report.average_precision for report in tracked]
    tried = [(each.descriptor, score) for each, score in zip(blanks, scores, strict=True)]
    return blanks[int(np.argmax(scores))], tried


def _fits(descriptor: Descriptor, blank: Model) -> bool:
    return all(all(descriptor.shape(each.window)) for each in blank.components)


def _with_descriptor(blank: Model, descriptor: Descriptor) -> Model:
    components = tuple(
        replace(each, weights=np.zeros(descriptor.shape(each.window), np.float32))
        for each in blank.components
    )
    return replace(blank, descriptor=descriptor, components=components)
