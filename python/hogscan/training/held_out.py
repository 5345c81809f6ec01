"""Judging a model on images that it has not learned from, which sets its scores and threshold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hogscan.boxes import Detections
from hogscan.datasets import Dataset, Sample
from hogscan.evaluation import Report, evaluate
from hogscan.model import Model
from hogscan.model.scan import Scanner
from hogscan.training.calibration import best_cut, platt
from hogscan.training.examples import scene_of
from hogscan.training.job import Job


class Trial(NamedTuple):
    """Held-out samples, and what was found in each, with uncalibrated scores."""

    samples: list[Sample]
    found: list[Detections]

    def report(self, model: Model) -> Report:
        dataset = Dataset(self.samples, name="the held-out images")
        return evaluate(self.found, dataset, label=model.label, aspect_ratio=model.aspect_ratio)


def try_out(model: Model, samples: Sequence[Sample], job: Job = Job()) -> Trial:
    scanner, motion = Scanner([model]), model.uses_motion

    def find(sample: Sample) -> Detections:
        scene = scene_of(sample, model.descriptors, motion=motion)
        (hits,) = scanner(scene)
        hits = model.finish(scene, hits)
        return Detections(hits.xyxy, hits.scores, model.label)

    return Trial(list(samples), list(job.map(f"{model.label}: held-out images", find, samples)))


def calibrated(model: Model, trial: Trial) -> tuple[Model, Report]:
    """The model with the calibration and threshold that suit `trial`, and its results there."""
    detections, correct, objects = trial.report(model).matches[model.label]
    scores = detections.scores
    # Where a trial lacks wrong or right detections, assume them a margin's width from the rest.
    low, high = (scores.min() - 1, scores.max() + 1) if len(scores) else (-1.0, 1.0)
    if correct.all():
        scores, correct = np.r_[scores, low], np.r_[correct, False]
    if not correct.any():
        scores, correct = np.r_[scores, high], np.r_[correct, True]
    calibration = platt(scores, correct)
    cut = best_cut(scores, correct, len(objects.scores), low)
    # For true probabilities the best threshold is half the best F1. That is steadier than the
    # cut on few objects, and the cut is truer where the sigmoid fits badly: take the cleaner.
    half_f1 = correct[scores > cut].sum() / (len(objects.scores) + (scores > cut).sum())
    threshold = max(float(calibration(cut)), float(half_f1))
    model = replace(model, calibration=calibration, threshold=threshold)
    found = [Detections(each.xyxy, calibration(each.scores), model.label) for each in trial.found]
    report = Trial(trial.samples, found).report(model)
    return model, Report(report.dataset, report.matches, model.threshold)
