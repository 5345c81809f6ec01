"""What a detector gets right and wrong as its threshold falls."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan.evaluation import plots
from hogscan.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Floats: TypeAlias = NDArray[np.float64]

_REFERENCE_RATES = np.logspace(-2, 0, 9)
_LEAST_MISS_RATE = 1e-10  # Keeps the logarithm finite.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class _Counts:
    thresholds: Floats
    """Falling from infinity, with one point for each distinct score: ties pass together."""
    true_positives: NDArray[np.int64]
    false_positives: NDArray[np.int64]
    objects: int

    @property
    def recall(self) -> Floats:
        """NaN throughout if there was nothing to find."""
        return self.true_positives / (self.objects or np.nan)

    @property
    def miss_rate(self) -> Floats:
        return 1 - self.recall

    def _miss_rate_within(self, false_positives: ArrayLike) -> Floats:
        """Read from the last point that has no more than this many false positives."""
        allowed = np.asarray(false_positives, np.float64) * (1 + _ROUNDING)
        if not (allowed >= 0).all():
            raise ValueError("a rate of false positives is a number from 0 up")
        return self.miss_rate[np.searchsorted(self.false_positives, allowed, "right") - 1]


def tally(
    scores: Floats, correct: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.int64], NDArray[np.int64]]:
    """Each threshold, with the numbers of right and wrong answers that reach it."""
    order = np.argsort(-scores)
    thresholds = np.append(np.inf, scores[order])
    right = np.append(0, np.cumsum(correct[order]))
    last = np.flatnonzero(np.append(thresholds[1:] != thresholds[:-1], True))
    return thresholds[last], right[last], last - right[last]


@dataclass(frozen=True, eq=False)
class Curve(_Counts):
    """One label's results on whole images."""

    images: int

    @property
    def precision(self) -> Floats:
        """1 where nothing is detected."""
        detections = self.true_positives + self.false_positives
        return np.append(1.0, self.true_positives[1:] / detections[1:])

    @property
    def false_positives_per_image(self) -> Floats:
        return self.false_positives / self.images

    @property
    def average_precision(self) -> float:
        """The area under the interpolated precision curve, as in PASCAL VOC from 2010."""
        area = np.diff(self.true_positives) @ self._best_precision()[1:]
        return float(area / (self.objects or np.nan))

    @property
    def average_precision_11(self) -> float:
        """The mean precision at 11 recalls, as in PASCAL VOC to 2009."""
        return float(self.precision_at_recall(np.linspace(0, 1, 11)).mean())

    @property
    def log_average_miss_rate(self) -> float:
        """The geometric mean of the miss rates at nine rates from 0.01 to 1 per image."""
        miss_rates = self._miss_rate_within(_REFERENCE_RATES * self.images)
        return float(np.exp(np.log(np.maximum(miss_rates, _LEAST_MISS_RATE)).mean()))

    def precision_at_recall(self, recall: ArrayLike) -> Floats:
        """The best precision at each recall or beyond; 0 for one that is never reached."""
        if not self.objects:
            return np.full(np.shape(recall), np.nan)
        first = np.searchsorted(self.recall[1:], np.asarray(recall, np.float64) - _ROUNDING)
        return np.append(self._best_precision()[1:], 0.0)[first]

    def miss_rate_at(self, false_positives_per_image: float) -> float:
        return float(self._miss_rate_within(false_positives_per_image * self.images))

    def precision_recall(self, threshold: float) -> tuple[float, float]:
        """Precision and recall of the detections that score `threshold` or more."""
        point = np.count_nonzero(self.thresholds[1:] >= threshold)
        return float(self.precision[point]), float(self.recall[point])

    def _best_precision(self) -> Floats:
        return np.maximum.accumulate(self.precision[::-1])[::-1]


@dataclass(frozen=True, eq=False, repr=False)
class DetCurve(_Counts):
    """A classifier's detection error trade-off on single windows."""

    negatives: int

    @property
    def false_positives_per_window(self) -> Floats:
        return self.false_positives / self.negatives

    def miss_rate_at(self, false_positives_per_window: float = 1e-4) -> float:
        """By default at the thesis's reference point, which takes 10,000 negatives to resolve."""
        return float(self._miss_rate_within(false_positives_per_window * self.negatives))

    def false_positives_at(self, miss_rate: float) -> float:
        """The fewest false positives per window with which no more than this share is missed."""
        if not 0 <= miss_rate <= 1:
            raise ValueError(f"a miss rate is from 0 to 1, not {miss_rate}")
        point = np.argmax(self.miss_rate <= miss_rate + _ROUNDING)
        return float(self.false_positives_per_window[point])

    def plot(self, path: PathLike | None = None, *, name: str = "classifier") -> "Figure":
        """Plots miss rate against false positives per window, and saves it if given a path."""
        line = plots.Line(
            f"{name}: {self.miss_rate_at():.1%} at 1e-4",
            self.false_positives_per_window,
            self.miss_rate,
        )
        with plots.figure(path, panels=1) as (figure, (axes,)):
            least = min(1 / self.negatives, 1e-5)
            plots.miss_rates(axes, [line], "False positives per window", (least, 1))
        return figure

    def __repr__(self) -> str:
        return (
            f"DetCurve({self.objects:,} positives, {self.negatives:,} negatives, "
            f"{self.miss_rate_at():.1%} missed at 1e-4 false positives per window)"
        )


def det_curve(positive_scores: ArrayLike, negative_scores: ArrayLike) -> DetCurve:
    """The trade-off of a classifier, from its scores on windows with and without the object."""
    positives, negatives = (np.ravel(s).astype(float) for s in (positive_scores, negative_scores))
    scores = np.concatenate([positives, negatives])
    if not (len(positives) and len(negatives)):
        raise ValueError("a DET curve needs both positive and negative scores")
    if not (scores < np.inf).all():  # A cascade may give −inf to a window that it rejects.
        raise ValueError("the scores hold NaN or infinity")
    counts = tally(scores, np.arange(len(scores)) < len(positives))
    return DetCurve(*counts, len(positives), len(negatives))
