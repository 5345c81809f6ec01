"""Training one `VideoRescore`: an expert SVM, then its say beside the score so far (6.5.3)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hogscan import records
from hogscan.boxes import sizes
from hogscan.datasets import Sample
from hogscan.descriptors import HOG
from hogscan.errors import DatasetError
from hogscan.model import Calibration, Model
from hogscan.motion import (
    Fuse,
    IMHmd,
    MotionDescriptor,
    MotionFeatures,
    VideoFeatures,
    VideoRescore,
)
from hogscan.rescoring import LinearScore, View, WindowFeatures
from hogscan.training.calibration import platt
from hogscan.training.job import Job
from hogscan.training.motion.candidates import MOST_A_FRAME, Candidates, gather
from hogscan.training.svm import Hyperplane, fit_svm

_CELLS, _MARGIN = 60, 1.5
"""An object covers about so many cells, like the thesis's person, with so many more each side."""
_STILL_SHARE = 4
"""One in so many of a concatenated SVM's examples is shown as if it stood still."""
_HOPELESS = 0.01
"""The share of the objects that score too low to be worth the cost of flow."""
_CERTAIN = 0.002
"""The share of the false alarms that score too high to be looked at."""
_PRIOR = 0.1


@dataclass(frozen=True, kw_only=True)
class MotionTrainer:
    """Adds a stage that rescores a model's fused detections in video.

    descriptor: the motion descriptor. Alone, it makes a motion expert whose score is mixed with
        the model's, and which has no say where nothing moves.
    appearance: put R-HOG, or these features, before the motion, and learn one SVM over both.
        Without a `descriptor`, the stage learns only how objects look in video.
    cost: the SVM's C for features of unit variance.
    frames: the most video frames to learn from. Half as many still images join them, at zero flow.
    """

    descriptor: MotionDescriptor | None = IMHmd()
    appearance: WindowFeatures | bool = False
    cost: float = 0.03
    frames: int = 500
    mirror: bool = True

    def __post_init__(self) -> None:
        records.member("descriptor", self.descriptor, MotionDescriptor | None)
        records.member("appearance", self.appearance, WindowFeatures | bool)
        records.real("cost", self.cost, 1e-6, 1e6)
        records.whole("frames", self.frames, 1, 10**7)

    def _check(self, samples: Sequence[Sample], label: str) -> None:
        if not any(_in_video(sample) and len(sample.objects(label)) for sample in samples):
            raise DatasetError(
                f"learning motion needs video with boxes of {label!r}, such as a MOTChallenge "
                "sequence; these are still images"
            )

    def __call__(
        self, model: Model, training: Sequence[Sample], held_out: Sequence[Sample], job: Job
    ) -> Model:
        from threadpoolctl import threadpool_limits

        self._check(training, model.label)
        if model.fusion:
            model = replace(model, stages=(*model.stages, Fuse(model.fusion)), fusion=())
        features = self._features(model)
        # A frame seldom fills its quota; the room that it leaves holds the solver's copy.
        most = min(self.frames, max(job.memory // (8 * MOST_A_FRAME * features.length), 8))
        frames = _spread([each for each in training if _in_video(each)], most)
        # At zero flow, stills could teach a motion expert nothing but what `_expert` tells it.
        stills = [each for each in training if self.appearance and not _in_video(each)]
        samples = frames + _spread(stills, most // 2)
        taught = gather(model, features, samples, job, self.mirror)
        if len(set(taught.correct)) < 2:
            raise DatasetError(f"the model finds too little of {model.label!r} to learn its motion")
        with threadpool_limits(1):
            expert = self._expert(_partly_still(taught, features), features)
            unseen = _spread([each for each in held_out if _in_video(each)], most // 2) or frames
            tried = gather(model, features, unseen, job, mirror=False)
            stage = _mixed(expert, features, _partly_still(tried, features))
        return replace(model, stages=(*model.stages, stage))

    def _features(self, model: Model) -> VideoFeatures:
        box = sizes(np.array(model.components[0].box))
        cells = (box * math.sqrt(_CELLS / box.prod())).clip(2, 24)
        columns, rows = np.round(cells + 2 * _MARGIN).astype(int)
        context = (columns / cells[0], rows / cells[1])
        appearance = self.appearance
        if appearance is True:
            appearance = WindowFeatures(
                (View(HOG(gamma="sqrt"), (8 * columns, 8 * rows)),), context
            )
        motion = None
        if (descriptor := self.descriptor) is not None:
            size = (descriptor.cell * columns, descriptor.cell * rows)
            motion = MotionFeatures(descriptor, size, context)
        return VideoFeatures(appearance or None, motion)

    def _expert(self, candidates: Candidates, features: VideoFeatures) -> Hyperplane:
        rows, correct, _ = candidates
        variance = max(float(rows[:: 1 + len(rows) // 512].var(axis=0).sum()), 1e-6)
        # With the classes balanced, a score of zero means no evidence either way.
        costs = self.cost / variance / 2 / np.where(correct, correct.mean(), 1 - correct.mean())
        if features.appearance:
            return fit_svm(rows, correct, costs, tolerance=1e-3)
        # Zero flow, once as an object and once as background, each weighing half of all the rest.
        # The expert must then tell motions apart, and cannot hold stillness against anybody.
        rows, correct = np.pad(rows, [(0, 2), (0, 0)]), np.r_[correct, True, False]
        plane = fit_svm(rows, correct, np.r_[costs, [costs.sum() / 2] * 2], tolerance=1e-3)
        return plane._replace(bias=0.0)


def _mixed(expert: Hyperplane, features: VideoFeatures, candidates: Candidates) -> VideoRescore:
    """The mix that best predicts which candidates are right, on the scale of the old scores."""
    real = np.isfinite(candidates.scores)
    rows, correct, old = candidates.rows[real], candidates.correct[real], candidates.scores[real]
    verdicts = expert(rows)
    odds = platt(old, correct) if len(set(correct)) == 2 else Calibration()
    before = odds.slope * old + odds.offset
    if features.appearance:
        terms = np.c_[verdicts, before, np.ones(len(old))]
        say, change, shift = _logistic(terms, before, correct, [0, -0.9, None])
    else:
        (say,), change, shift = _logistic(verdicts[:, None], before, correct, [0]), 0.0, 0.0
    weights = (expert.weights * (say / odds.slope)).astype(np.float32)
    classifier = LinearScore(
        weights, (say * expert.bias + change * odds.offset + shift) / odds.slope
    )
    stage = VideoRescore(features=features, classifier=classifier, carry=1 + change)
    if correct.all() or not correct.any():
        return stage
    low = min(float(np.quantile(old[correct], _HOPELESS)), float(np.median(old[~correct])))
    high = max(float(np.quantile(old[~correct], 1 - _CERTAIN)), float(np.median(old[correct])))
    gains = change * old + classifier(rows)
    return replace(stage, doubt=(low, high), bonus=max(float(gains[old >= high].mean()), 0.0))


def _logistic(
    terms: NDArray[np.float64],
    start: NDArray[np.float64],
    correct: NDArray[np.bool_],
    least: Sequence[float | None],
) -> list[float]:
    """Weights, each at least its bound, that make `start + terms · weights` the best log odds."""
    from scipy.optimize import minimize

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds = start + terms @ weights
        value = (np.logaddexp(0, odds) - correct * odds).sum() + _PRIOR * weights @ weights / 2
        return value, (Calibration()(odds) - correct) @ terms + _PRIOR * weights

    bounds = [(bound, None) for bound in least]
    return [float(x) for x in minimize(loss, np.zeros(len(least)), jac=True, bounds=bounds).x]


def _partly_still(candidates: Candidates, features: VideoFeatures) -> Candidates:
    if features.appearance:
        candidates.rows[::_STILL_SHARE, features.appearance.length :] = 0
    return candidates


def _in_video(sample: Sample) -> bool:
    return sample.sequence is not None and len(sample.sequence) > 1


def _spread(samples: list[Sample], most: int) -> list[Sample]:
    count = min(len(samples), most)
    return [samples[index * len(samples) // count] for index in range(count)]
