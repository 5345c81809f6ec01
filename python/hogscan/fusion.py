"""Fusion of overlapping hits into detections. Either method also takes your own boxes."""

import json
import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan._core import fusion as _core


class Fused(NamedTuple):
    """Boxes (n, 4) and scores (n,), best first, and the index of each one's strongest hit."""

    xyxy: NDArray[np.float64]
    scores: NDArray[np.float64]
    best: NDArray[np.intp]


@dataclass(frozen=True)
class MeanShift:
    """The modes of the hits' density in position and log scale (section 5.2 of the thesis).

    sigma: the smoothing in x and y, as fractions of each hit's width and height, and in log scale.
    weight: how a score w becomes a weight. "hard" is w − c, and drops hits at or below c; "soft"
        is log(1 + exp(a (w − c))) / a; "sigmoid" is 1 / (1 + exp(−a (w − c))). Unlike in the
        thesis, `a` is always positive and `c` is always the score at which the weight rises.
    score: a mode reports its strongest hit's score ("max"), or the kernel-weighted sum of the
        weights around it ("mass"). Neither depends on the object's size or on distant hits.
    """

    sigma: tuple[float, float, float] = (0.125, 0.125, math.log(1.3))
    weight: Literal["hard", "soft", "sigmoid"] = "hard"
    a: float = 10.0
    c: float = 0.0
    score: Literal["max", "mass"] = "max"

    def __post_init__(self) -> None:
        if np.shape(self.sigma) != (3,):
            raise ValueError(f"sigma is three numbers (x, y, log scale), not {self.sigma!r}")
        object.__setattr__(self, "sigma", tuple(_number("sigma", each) for each in self.sigma))
        _settle(self, "a", "c")

    def __call__(self, xyxy: ArrayLike, scores: ArrayLike) -> Fused:
        return Fused(*_core.mean_shift(json.dumps(vars(self)), *_hits(xyxy, scores)))


@dataclass(frozen=True)
class Greedy:
    """Keeps the strongest hit, drops those that it covers, and repeats.

    iou: a hit goes when its intersection over union with a kept box is above this.
    overlap: it also goes when the intersection is above this share of the smaller box.
    vote: each kept box is averaged with the hits that it dropped at this IoU or more, weighted by
        score. Scores at or below zero have no vote.

    None turns a rule off.
    """

    iou: float | None = 0.5
    overlap: float | None = None
    vote: float | None = None

    def __post_init__(self) -> None:
        _settle(self, *(name for name, limit in vars(self).items() if limit is not None))

    def __call__(self, xyxy: ArrayLike, scores: ArrayLike) -> Fused:
        return Fused(*_core.greedy(json.dumps(vars(self)), *_hits(xyxy, scores)))


Fusion: TypeAlias = MeanShift | Greedy


def _number(name: str, value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value}")
    return float(value)


def _settle(fusion: Fusion, *numbers: str) -> None:
    """Makes the named fields plain floats, then has the core check every field."""
    for name in numbers:
        object.__setattr__(fusion, name, _number(name, getattr(fusion, name)))
    fusion([], [])


def _hits(xyxy: ArrayLike, scores: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    boxes, values = np.require(xyxy, np.float64, "A"), np.require(scores, np.float64, "A")
    if boxes.shape == (0,):
        boxes = boxes.reshape(0, 4)
    if boxes.ndim != 2 or values.ndim != 1:
        raise ValueError(
            f"boxes have shape (n, 4) and scores (n,), not {boxes.shape} and {values.shape}"
        )
    return boxes, values
