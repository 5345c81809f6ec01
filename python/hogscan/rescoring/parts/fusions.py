"""The fusions of section 7.2. Each turns the parts' responses into one row for a linear SVM."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hogscan import records
from hogscan._core import rescore as _core
from hogscan.descriptors import Features
from hogscan.records import Record
from hogscan.rescoring.classifiers import parameters
from hogscan.rescoring.parts.part import MAX_REACH, Part, Responses

MAX_PARTS = 16
MAX_VOTES = 64


class PartFusion(Record, ABC):
    @abstractmethod
    def length(self, parts: Sequence[Part]) -> int:
        """The number of features in a row. Raises ValueError if it does not suit the parts."""

    @abstractmethod
    def __call__(self, responses: Sequence[Responses]) -> Features:
        """One row for each candidate."""


@dataclass(frozen=True)
class ACC(PartFusion):
    """Adaptive combination of classifiers (7.2.1): each part's highest probability."""

    def length(self, parts: Sequence[Part]) -> int:
        return len(parts)

    def __call__(self, responses: Sequence[Responses]) -> Features:
        return np.column_stack([each.probabilities().max(axis=1) for each in responses])


@dataclass(frozen=True)
class FVACC(PartFusion):
    """Feature-vector ACC (7.2.2): each part's whole descriptor at its best place."""

    def length(self, parts: Sequence[Part]) -> int:
        return sum(part.template.weights.size for part in parts)

    def __call__(self, responses: Sequence[Responses]) -> Features:
        return np.hstack([each.describe(each.best(1)[:, 0]) for each in responses])


@dataclass(frozen=True)
class SHC(PartFusion):
    """Spatial histograms of classifiers (7.2.3): one bin for each place of each part.

    votes: how many of a part's best places vote with their probability; None for all (dense).
    """

    votes: int | None = 3

    def __post_init__(self) -> None:
        if self.votes is not None:
            self._settle(votes=records.whole("votes", self.votes, 1, MAX_VOTES))

    def length(self, parts: Sequence[Part]) -> int:
        return sum(math.prod(part.grid) for part in parts)

    def __call__(self, responses: Sequence[Responses]) -> Features:
        return np.hstack([self._histogram(each) for each in responses])

    def _histogram(self, responses: Responses) -> Features:
        bins = responses.probabilities()
        if self.votes is not None:
            np.put_along_axis(bins, responses.best(bins.shape[1])[:, self.votes :], 0, axis=1)
        return bins


@dataclass(frozen=True, eq=False)
class ClusterSHC(PartFusion):
    """Sparse SHC in which a vote is shared among clusters of the part's appearance (7.2.5).

    centroids: for each part, clusters × features. A cluster's share falls as exp(−distance).
    """

    centroids: tuple[NDArray[np.float16], ...]
    votes: int = 3

    def __post_init__(self) -> None:
        each = records.members("centroids", self.centroids, np.ndarray, 1, MAX_PARTS)
        self._settle(
            centroids=tuple(parameters("centroids", one, (None, None), np.float16) for one in each),
            votes=records.whole("votes", self.votes, 1, MAX_VOTES),
        )
        _ = self._clusters

    def length(self, parts: Sequence[Part]) -> int:
        if [one.shape[1] for one in self.centroids] != [p.template.weights.size for p in parts]:
            raise ValueError("each part needs centroids as long as its descriptor")
        pairs = zip(parts, self.centroids, strict=True)
        return sum(math.prod(part.grid) * len(centroids) for part, centroids in pairs)

    def __call__(self, responses: Sequence[Responses]) -> Features:
        return np.hstack([self._histogram(index, each) for index, each in enumerate(responses)])

    def _histogram(self, index: int, responses: Responses) -> Features:
        probabilities, rows = responses.probabilities(), np.arange(len(responses.scores))
        bins = np.zeros((*probabilities.shape, len(self.centroids[index])), np.float32)
        for places in responses.best(self.votes).T:
            shares = self._shares(index, responses.describe(places))
            bins[rows, places] = shares * probabilities[rows, places, None]
        return bins.reshape(len(bins), math.prod(bins.shape[1:]))

    def _shares(self, index: int, features: Features) -> Features:
        centroids, squares = self._clusters[index]
        squares = squares - 2 * centroids.apply(features) + np.square(features).sum(axis=1)[:, None]
        distances = np.sqrt(np.maximum(squares, 0))
        likeness = np.exp(distances.min(axis=1, keepdims=True) - distances)
        return np.asarray(likeness / likeness.sum(axis=1, keepdims=True), np.float32)

    @cached_property
    def _clusters(self) -> list[tuple["_core.Matrix", Features]]:
        each = [one.astype(np.float32) for one in self.centroids]
        return [(_core.Matrix(one), np.square(one).sum(axis=1)) for one in each]


@dataclass(frozen=True, eq=False)
class VSN(PartFusion):
    """Voting in a star network (7.2.4): the Hough map of where the parts put the object's centre.

    priors: for each part, rows × columns: how often it is at each place when the box is exact.
    reach: the map covers this many strides on each side of the candidate's centre.
    """

    priors: tuple[NDArray[np.float32], ...]
    reach: int = 3

    def __post_init__(self) -> None:
        each = records.members("priors", self.priors, np.ndarray, 1, MAX_PARTS)
        self._settle(
            priors=tuple(parameters("priors", one, (None, None)) for one in each),
            reach=records.whole("reach", self.reach, 0, MAX_REACH),
        )

    def length(self, parts: Sequence[Part]) -> int:
        if [prior.shape[::-1] for prior in self.priors] != [part.grid for part in parts]:
            raise ValueError("each part needs a prior with the shape of its range")
        return (2 * self.reach + 1) ** 2

    def __call__(self, responses: Sequence[Responses]) -> Features:
        maps = [self._votes(*each) for each in zip(self.priors, responses, strict=True)]
        return np.sum(maps, axis=0).reshape(-1, (2 * self.reach + 1) ** 2)  # type: ignore[no-any-return]

    def _votes(self, prior: NDArray[np.float32], responses: Responses) -> Features:
        """A part at place p votes for the centre d with its probability times prior[p − d]."""
        seen = responses.probabilities().reshape(-1, *prior.shape)
        seen = np.pad(seen, [(0, 0), (self.reach,) * 2, (self.reach,) * 2])
        shifted = sliding_window_view(seen, prior.shape, axis=(1, 2))
        return np.einsum("nyxij,ij->nyx", shifted, prior)  # type: ignore[no-any-return]
