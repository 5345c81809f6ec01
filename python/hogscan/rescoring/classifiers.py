"""Classifiers of rows of features. Each is evaluated in the core, on all threads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hogscan import records
from hogscan._core import rescore as _core
from hogscan.descriptors import Features
from hogscan.records import Record

Scores = NDArray[np.float32]

NEVER = -1e12
"""A floor that rejects nothing."""


def parameters(
    name: str, value: ArrayLike, shape: tuple[int | None, ...], dtype: DTypeLike = np.float32
) -> NDArray[Any]:
    """A checked array whose values are small enough for their sums to stay finite."""
    values = records.array(name, value, dtype, shape)
    if float(np.abs(values).max(initial=0)) > -NEVER:
        raise ValueError(f"{name} must be no larger than {-NEVER:g}")
    return values


class Classifier(Record, ABC):
    @property
    @abstractmethod
    def length(self) -> int:
        """The number of features in a row."""

    @abstractmethod
    def __call__(self, rows: Features) -> Scores:
        """Each row's score; −∞ where it was rejected before the end."""


@dataclass(frozen=True, eq=False)
class LinearScore(Classifier):
    """`weights · row + bias`."""

    weights: NDArray[np.float32]
    bias: float = 0.0

    def __post_init__(self) -> None:
        self._settle(
            weights=parameters("the weights", self.weights, (None,)),
            bias=records.real("the bias", self.bias),
        )

    @property
    def length(self) -> int:
        return len(self.weights)

    def __call__(self, rows: Features) -> Scores:
        return self._matrix.apply(rows)[:, 0] + self.bias

    @cached_property
    def _matrix(self) -> "_core.Matrix":
        return _core.Matrix(self.weights[None])


@dataclass(frozen=True, eq=False)
class GaussianSVM(Classifier):
    """`bias + Σ weights[i] × exp(−gamma × ‖row − vectors[i]‖²)` (thesis 4.3.7)."""

    vectors: NDArray[np.float16]
    """The support vectors, at half precision because they are most of a model's file."""
    weights: NDArray[np.float32]
    gamma: float
    bias: float = 0.0

    def __post_init__(self) -> None:
        vectors = parameters("the support vectors", self.vectors, (None, None), np.float16)
        self._settle(
            vectors=vectors,
            weights=parameters("the weights", self.weights, (len(vectors),)),
            gamma=records.real("gamma", self.gamma, 1e-20, 1e20),
            bias=records.real("the bias", self.bias),
        )
        _ = self._svm

    @property
    def length(self) -> int:
        return int(self.vectors.shape[1])

    def __call__(self, rows: Features) -> Scores:
        return self._svm.score(rows)

    @cached_property
    def _svm(self) -> "_core.GaussianSvm":
        vectors = self.vectors.astype(np.float32)
        return _core.GaussianSvm(vectors, self.weights.tolist(), self.gamma, self.bias)


@dataclass(frozen=True, eq=False)
class BoostedTrees(Classifier):
    """The sum of one leaf from each of many complete trees, with early rejection.

    Split i's children are 2i + 1 and 2i + 2, and the leaves follow the splits. No tree stores a
    link, so none can loop.
    """

    features: int
    pairs: NDArray[np.uint32]
    """trees × splits × 2. A split tests its first feature, less its second if that is another."""
    thresholds: NDArray[np.float32]
    """trees × splits. A row goes right when its value is greater."""
    leaves: NDArray[np.float32]
    """trees × (splits + 1)."""
    floors: NDArray[np.float32]
    """For each tree, the least sum so far with which a row may go on."""

    def __post_init__(self) -> None:
        features = records.whole("the number of features", self.features, 1, 2**31)
        thresholds = parameters("the thresholds", self.thresholds, (None, None))
        count, splits = thresholds.shape
        pairs = records.array("the pairs", self.pairs, np.float64, (count, splits, 2))
        if not count or (pairs != pairs.clip(0, features - 1).round()).any():
            raise ValueError(f"there must be trees, and they must ask for {features} features only")
        self._settle(
            features=features,
            pairs=records.array("the pairs", pairs, np.uint32, pairs.shape),
            thresholds=thresholds,
            leaves=parameters("the leaves", self.leaves, (count, splits + 1)),
            floors=parameters("the floors", self.floors, (count,)),
        )
        _ = self._trees

    @property
    def length(self) -> int:
        return self.features

    def __call__(self, rows: Features) -> Scores:
        return self._trees.score(rows)

    @cached_property
    def _trees(self) -> "_core.Trees":
        return _core.Trees(self.features, self.pairs, self.thresholds, self.leaves, self.floors)
