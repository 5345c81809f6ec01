"""The linear SVM: minimise ½‖w‖² + cost × Σ max(0, 1 − y (w·x + b))², as `LinearSVC` does.

`LinearSVC` needs seven times the memory of its data and starts afresh at every fit, so it serves
only small sets. Mining refits a large set many times, and few of its rows touch the margin.
"""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogscan.descriptors import Features
from hogscan.threads import parallel_map

INTERCEPT_SCALING = 10.0
"""The bias is penalised as the weight of a feature with this constant value: hardly at all."""

_SMALL = 2**18
_CHUNK = 2**20
"""Values in a task. The number is fixed, so that sums do not depend on the number of threads."""
_NEAR = 1.15
"""Rows with a smaller margin than this are worked on. The slack saves most second rounds."""


class Hyperplane(NamedTuple):
    weights: NDArray[np.float32]
    bias: float

    def __call__(self, features: Features) -> NDArray[np.float64]:
        """The score of each row."""
        # Unlike BLAS, einsum gives each row the same sum however the rows are shared out.
        score = partial(np.einsum, "j,ij->i", self.weights)
        scores = parallel_map(score, (features[rows] for rows in _chunks(*features.shape)))
        return np.concatenate([np.empty(0), *scores]) + self.bias


def fit_svm(
    features: Features,
    positive: NDArray[np.bool_],
    cost: float | NDArray[np.float64] = 0.01,
    start: Hyperplane | None = None,
    tolerance: float = 1e-4,
) -> Hyperplane:
    """The hyperplane that parts the `positive` rows from the others.

    cost: one for all rows, or one for each; 0 leaves a row out.
    start: an earlier solution, from which this one is found sooner.
    tolerance: the search ends when a step gains less than this share of the objective.
    """
    features = np.asarray(features, np.float32)
    signs, costs = np.where(positive, 1.0, -1.0), np.broadcast_to(cost, len(features))
    used = costs > 0
    if len(set(signs[used])) < 2:
        raise ValueError("an SVM needs both positive and negative examples")
    if start is None and features.size <= _SMALL:
        return _liblinear(features[used], signs[used], costs[used], tolerance)
    plane = start or Hyperplane(np.zeros(features.shape[1], np.float32), 0.0)
    margins, working = signs * plane(features), np.zeros(len(features), bool)
    with _blas().limit(limits=1):
        while True:
            working |= used & (margins < _NEAR)
            if working.any():
                rows = np.flatnonzero(working)
                plane = _minimise(features, rows, signs[rows], costs[rows], plane, tolerance)
            margins = signs * plane(features)
            missed = costs @ np.where(working, 0, np.maximum(1 - margins, 0) ** 2)
            if working.any() and missed <= tolerance * np.square(plane.weights).sum():
                return plane
            working[np.where(used & ~working, margins, np.inf).argmin()] = True


@cache
def _blas() -> Any:
    """The BLAS libraries of NumPy and SciPy, whose sums would depend on their own threads."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _liblinear(
    features: Features, signs: NDArray[np.float64], costs: NDArray[np.float64], tolerance: float
) -> Hyperplane:
    from sklearn.svm import LinearSVC

    svm = LinearSVC(dual=False, tol=tolerance / 10, intercept_scaling=INTERCEPT_SCALING)
    with _blas().limit(limits=1):
        svm.fit(features, signs, sample_weight=costs)
    return Hyperplane(svm.coef_[0].astype(np.float32), float(svm.intercept_[0]))


def _minimise(
    features: Features,
    chosen: NDArray[np.intp],
    signs: NDArray[np.float64],
    costs: NDArray[np.float64],
    start: Hyperplane,
    tolerance: float,
) -> Hyperplane:
    """L-BFGS on the chosen rows. It converges far sooner with their large mean taken off."""
    from scipy.optimize import minimize

    mean = features[chosen[:: 1 + len(chosen) // 512]].mean(axis=0)

    def centred(rows: slice) -> tuple[slice, Features]:
        return rows, features[chosen[rows]] - mean

    blocks = list(parallel_map(centred, _chunks(len(chosen), len(mean))))

    def losses(point: NDArray[np.float32], block: tuple[slice, Features]) -> NDArray[np.float64]:
        """The gradient of these rows' loss, followed by the loss."""
        rows, values = block
        slack = np.maximum(1 - signs[rows] * (values @ point[:-1] + point[-1]), 0)
        pull = -2 * costs[rows] * signs[rows] * slack
        return np.append(pull.astype(np.float32) @ values, (pull.sum(), costs[rows] @ slack**2))

    def objective(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        each = parallel_map(partial(losses, point.astype(np.float32)), blocks)
        total = sum(each, np.zeros(len(point) + 1))
        weights, bias = point[:-1], point[-1] - point[:-1] @ mean
        pull = bias / INTERCEPT_SCALING**2
        value = total[-1] + (weights @ weights + bias * pull) / 2
        # SciPy's tolerance is relative only for values above 1.
        return value * boost, (total[:-1] + np.r_[weights - pull * mean, pull]) * boost

    boost = 1e3 / costs.max()
    first = np.r_[start.weights, start.bias + float(start.weights @ mean)].astype(np.float64)
    options = {"ftol": tolerance, "gtol": 0, "maxiter": 1000}
    point = minimize(objective, first, jac=True, method="L-BFGS-B", options=options).x
    return Hyperplane(point[:-1].astype(np.float32), float(point[-1] - point[:-1] @ mean))


def _chunks(count: int, length: int) -> list[slice]:
    step = max(1, _CHUNK // length)
    return [slice(first, first + step) for first in range(0, count, step)]
