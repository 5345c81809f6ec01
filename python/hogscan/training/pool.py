"""Labelled rows of features, within a memory budget."""

import numpy as np
from numpy.typing import ArrayLike

from hogscan.descriptors import Features

_FEWEST_ROWS = 64
_MOST_ROWS = 2**20


class Pool:
    """When it is full, the negatives with the lowest scores make room. Positives always stay."""

    def __init__(self, length: int, memory: int) -> None:
        """For rows of `length` features, in at most `memory` bytes."""
        self.capacity = min(memory // (4 * length), _MOST_ROWS)
        if self.capacity < _FEWEST_ROWS:
            raise ValueError(f"the memory budget holds too few examples of {length} features")
        # The system provides pages as they are written, so an unused budget costs nothing.
        self._features = np.empty((self.capacity, length), np.float32)
        self._facts = np.empty(
            self.capacity, [("positive", "?"), ("source", "i8"), ("score", "f8")]
        )
        self._resize(0)

    def __len__(self) -> int:
        return len(self.features)

    def add(self, features: Features, positive: bool, source: int, scores: ArrayLike = 0.0) -> None:
        """Adds rows from the image numbered `source`: the first of them, if not all can fit."""
        if len(self) + len(features) > self.capacity:
            self._evict(max(len(features), self.capacity // 8))
        first, count = len(self), min(len(features), self.capacity - len(self))
        self._resize(first + count)
        self.features[first:] = features[:count]
        self.positive[first:], self.sources[first:] = positive, source
        self.scores[first:] = np.broadcast_to(scores, len(features))[:count]

    def _evict(self, count: int) -> None:
        negatives = np.flatnonzero(~self.positive)
        gone = negatives[np.argsort(self.scores[negatives], kind="stable")[:count]]
        left = len(self) - len(gone)
        # Row by row, for a copy of them all would not fit the budget.
        movers = np.setdiff1d(np.arange(left, len(self)), gone)
        for hole, mover in zip(gone[gone < left], movers, strict=True):
            self._features[hole], self._facts[hole] = self._features[mover], self._facts[mover]
        self._resize(left)

    def _resize(self, count: int) -> None:
        self.features, facts = self._features[:count], self._facts[:count]
        self.positive, self.sources = facts["positive"], facts["source"]
        self.scores = facts["score"]
        """Each row's latest score. Assign to its slice after a fit."""
