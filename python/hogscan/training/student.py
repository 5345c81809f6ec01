"""One linear classifier in the making."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan.descriptors import Features
from hogscan.training.examples import MARGIN
from hogscan.training.pool import Pool
from hogscan.training.svm import Hyperplane, fit_svm

_COST = 0.3
"""C times the examples' variance: for R-HOG, the thesis's 0.01."""
_POSITIVE_WEIGHT = 1000
"""However few the positives are, together they count as this many examples."""


class Student:
    """One component's examples, and its latest fit to them."""

    def __init__(self, length: int, memory: int) -> None:
        self.pool = Pool(length, memory)
        self._latest: Hyperplane | None = None

    def begin(self, cost: float) -> None:
        some = self.pool.features[:: 1 + len(self.pool) // 256]
        self._cost = _COST * cost / max(float(some.var(axis=0).sum()), 1e-12)
        self.fit()

    def add_hard(self, features: Features, scores: NDArray[np.float64], source: int) -> float:
        """Returns the loss that they add."""
        self.pool.add(features, False, source, scores)
        return self._cost * float(np.square(scores - MARGIN).sum())

    def fit(self) -> None:
        costs = self._costs()
        self.plane = fit_svm(self.pool.features, self.pool.positive, costs, self._latest)
        self._latest = self.plane
        self.pool.scores[:] = self.plane(self.pool.features)

    def without(self, sources: ArrayLike) -> Hyperplane:
        kept = ~np.isin(self.pool.sources, sources)
        if len(set(self.pool.positive[kept])) < 2:
            # The rest of the images cannot teach this component, so it finds nothing.
            return Hyperplane(np.zeros_like(self.plane.weights), -1e9)
        return fit_svm(self.pool.features, self.pool.positive, self._costs() * kept, self.plane)

    def objective(self) -> float:
        slack = np.maximum(1 - np.where(self.pool.positive, 1, -1) * self.pool.scores, 0)
        return float(np.square(self.plane.weights).sum() / 2 + (self._costs() * slack**2).sum())

    def _costs(self) -> NDArray[np.float64]:
        weight = max(1, _POSITIVE_WEIGHT / self.pool.positive.sum())
        return self._cost * np.where(self.pool.positive, weight, 1.0)
