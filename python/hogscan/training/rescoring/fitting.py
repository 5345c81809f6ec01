"""SVMs and box regression, fitted to rows of a window's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hogscan import records
from hogscan.descriptors import Features
from hogscan.rescoring import BoxRegression, Classifier, GaussianSVM, LinearScore
from hogscan.rescoring.regression import Offsets
from hogscan.training.svm import fit_svm

Shapes: TypeAlias = Sequence[tuple[int, int, int]]

ODDS_A_MARGIN = 4.0
"""Scales an SVM's score to about the log odds that trees give, so that the two can be added."""
_RIDGE = 1e-3


class Method(Protocol):
    def fit(
        self, features: Features, positive: NDArray[np.bool_], shapes: Shapes, random: Generator
    ) -> Classifier:
        """A classifier whose scores are roughly log odds. A row holds maps of these `shapes`."""
        ...


@dataclass(frozen=True)
class LinearSVM:
    """cost: the SVM's C for features of unit variance. weight: its say beside other methods."""

    cost: float = 0.3
    weight: float = 1.0

    def __post_init__(self) -> None:
        records.real("cost", self.cost, 1e-6, 1e6)
        records.real("weight", self.weight, 0, 1e3)

    def fit(
        self, features: Features, positive: NDArray[np.bool_], shapes: Shapes, random: Generator
    ) -> LinearScore:
        plane = fit_svm(features, positive, self.cost / _variance(features), tolerance=1e-3)
        gain = ODDS_A_MARGIN * self.weight
        return LinearScore(plane.weights * gain, plane.bias * gain)


@dataclass(frozen=True)
class KernelSVM:
    """The Gaussian-kernel SVM. cost: its C. gamma: its γ for features of unit variance."""

    cost: float = 3.0
    gamma: float = 0.5

    def __post_init__(self) -> None:
        records.real("cost", self.cost, 1e-6, 1e6)
        records.real("gamma", self.gamma, 1e-6, 1e6)

    def fit(
        self, features: Features, positive: NDArray[np.bool_], shapes: Shapes, random: Generator
    ) -> GaussianSVM:
        from sklearn.metrics.pairwise import rbf_kernel
        from sklearn.svm import SVC

        gamma = self.gamma / _variance(features)
        # One matrix product is many times faster than LIBSVM's own kernel.
        svm = SVC(C=self.cost, kernel="precomputed", class_weight="balanced")
        svm.fit(rbf_kernel(features, gamma=gamma), positive)
        weights, bias = svm.dual_coef_[0] * ODDS_A_MARGIN, svm.intercept_[0] * ODDS_A_MARGIN
        return GaussianSVM(features[svm.support_], weights, gamma, bias)


def fit_regression(features: Features, offsets: Offsets, length: int) -> BoxRegression:
    """Ridge regression, for rows of `length` values that begin with these features."""
    from sklearn.linear_model import Ridge

    ridge = Ridge(_RIDGE * len(features) * _variance(features), solver="cholesky")
    ridge.fit(features, offsets)
    weights = np.pad(ridge.coef_, [(0, 0), (0, length - features.shape[1])])
    return BoxRegression(weights, ridge.intercept_)


def _variance(features: Features) -> float:
    return max(float(features[:: 1 + len(features) // 512].var(axis=0).sum()), 1e-6)
