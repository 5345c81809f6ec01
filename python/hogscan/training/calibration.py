"""From the scores of held-out detections to probabilities and a default threshold."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan.model import Calibration

_LEAST_SLOPE = 1e-3


def platt(scores: ArrayLike, correct: ArrayLike) -> Calibration:
    """The sigmoid that best predicts `correct` from `scores`. It always keeps their order.

    Platt's softened targets keep the slope finite where no score is on the wrong side.
    """
    from scipy.optimize import minimize

    values, truth = np.asarray(scores, np.float64), np.asarray(correct, bool)
    if truth.all() or not truth.any():
        raise ValueError("calibration needs both right and wrong examples")
    targets = np.where(truth, 1 - 1 / (truth.sum() + 2), 1 / ((~truth).sum() + 2))
    mean, spread = values.mean(), values.std() or 1.0
    standard = (values - mean) / spread

    def loss(line: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds = line[0] * standard + line[1]
        errors = Calibration()(odds) - targets
        gradient = np.array([(errors * standard).sum(), errors.sum()])
        return (np.logaddexp(0, odds) - targets * odds).sum(), gradient

    start = [1.0, math.log((truth.sum() + 1) / ((~truth).sum() + 1))]
    slope, offset = minimize(loss, start, jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)]).x
    return Calibration(slope / spread, offset - slope * mean / spread)


def best_cut(scores: ArrayLike, correct: ArrayLike, objects: int, floor: float) -> float:
    """The score above which detections have the best F1, midway between two of them.

    `objects` is how many there were to find, and `floor` the least score that one can have.
    """
    order = np.argsort(-np.asarray(scores, np.float64), kind="stable")
    ranked = np.r_[np.asarray(scores, np.float64)[order], floor]
    found = np.cumsum(np.asarray(correct, bool)[order])
    f1 = found / (objects + np.arange(1, len(found) + 1))
    last = np.where(ranked[:-1] > ranked[1:], f1, 0).argmax()
    return float(ranked[last : last + 2].mean())
