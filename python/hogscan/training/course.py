"""From a blank model to a finished one: the linear classifier, later stages, then calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hogscan.datasets import Sample
from hogscan.model import Model
from hogscan.training.folds import Fold, folds, thinned
from hogscan.training.held_out import Trial, calibrated, try_out
from hogscan.training.job import Job
from hogscan.training.learner import Learner, Lesson
from hogscan.training.results import Outcome
from hogscan.training.stages import StageTrainer

_ENOUGH_OBJECTS = 100
_MOST_HELD_OUT = 2000
_FALSE_ALARMS = 5
"""A model keeps candidates down to this many false positives an image."""


def teach(
    blank: Model,
    samples: Sequence[Sample],
    validation: Sequence[Sample] = (),
    trainers: Sequence[StageTrainer] = (),
    lesson: Lesson = Lesson(),
    job: Job = Job(),
) -> Outcome:
    """Trains `blank` on `samples`, and calibrates it on `validation` or else on some of them."""
    objects = _count(samples, blank.label)
    splits = [] if validation else list(folds(samples, blank.label))
    if trainers and splits:
        validation = _held_out(samples, splits[0], blank.label)
        kept = np.setdiff1d(np.arange(len(samples)), splits[0].left_out)
        samples, splits = [samples[index] for index in kept], []
    learner = Learner(blank, samples, lesson, job)
    model = learner.learn()
    if splits:
        trial = _cross_validate(learner, samples, splits, blank.label, job)
    else:
        del learner  # Its examples hold the memory that the trainers need.
        for trainer in trainers:
            model = trainer(model, samples, validation or samples, job)
        trial = try_out(model, validation or samples, job)
    if not model.stages:
        model, trial = _with_floor_raised(model, trial)
    model, report = calibrated(model, trial)
    return Outcome(model, objects, report, held_out=bool(validation or splits))


def _cross_validate(
    learner: Learner, samples: Sequence[Sample], splits: Sequence[Fold], label: str, job: Job
) -> Trial:
    """Judges each fold by a refit without it, so that the final model can learn from all."""
    whole = Trial([], [])
    for fold in splits:
        held_out = _held_out(samples, fold, label)
        shown = replace(job, progress=job.progress and len(held_out) > 20)
        trial = try_out(learner.without(fold.left_out), held_out, shown)
        whole = Trial(whole.samples + trial.samples, whole.found + trial.found)
        if _count(whole.samples, label) >= _ENOUGH_OBJECTS:
            break
    return whole


def _held_out(samples: Sequence[Sample], fold: Fold, label: str) -> list[Sample]:
    return thinned([samples[index] for index in fold.held_out], label, _MOST_HELD_OUT)


def _with_floor_raised(model: Model, trial: Trial) -> tuple[Model, Trial]:
    detections, correct, _ = trial.report(model).matches[model.label]
    surplus = detections.scores[~correct][_FALSE_ALARMS * len(trial.samples) :]
    if not len(surplus) or any(getattr(each, "score", "") == "mass" for each in model.fusion):
        return model, trial
    floor = min(float(surplus[0]), -0.5)
    found = [each[each.scores >= floor] for each in trial.found]
    return replace(model, floor=max(floor, model.floor)), Trial(trial.samples, found)


def _count(samples: Sequence[Sample], label: str) -> int:
    return sum(len(sample.objects(label)) for sample in samples)
