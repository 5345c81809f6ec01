"""Deciding which detections found which objects, for all images at once."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogscan.boxes import Boxes, Labels, covered, iou, with_aspect_ratio

Indices = NDArray[np.intp]

_INSIDE_IGNORED = 0.5
_PAIRS_AT_ONCE = 100_000


class Rows(NamedTuple):
    """Boxes from many images."""

    image: Indices
    """Each box's index in the data set."""
    xyxy: Boxes
    labels: Labels
    scores: NDArray[np.float64]

    @classmethod
    def join(
        cls, xyxy: Sequence[Boxes], labels: Sequence[Labels], scores: Sequence[NDArray[np.float64]]
    ) -> "Rows":
        """From an entry for each image."""
        image = np.repeat(np.arange(len(xyxy)), [len(boxes) for boxes in xyxy])
        return cls(image, np.concatenate(xyxy), np.concatenate(labels), np.concatenate(scores))

    def take(self, rows: Indices | NDArray[np.bool_]) -> "Rows":
        return Rows(self.image[rows], self.xyxy[rows], self.labels[rows], self.scores[rows])


class Matches(NamedTuple):
    """One label's outcome. Detections in ignore regions are left out."""

    detections: Rows
    """Best first."""
    correct: NDArray[np.bool_]
    """For each detection, whether it found an object."""
    objects: Rows
    """Each with the score of the detection that found it, or −inf."""


def match(
    found: Rows, objects: Rows, regions: Rows, min_iou: float, aspect_ratio: float | None
) -> Matches:
    """From the best down, each detection takes the free object that it overlaps most.

    One that takes none is dropped if half of it lies in an ignore region. `objects` and `regions`
    are in image order. `aspect_ratio` sets the widths of detections and objects, not of regions.
    """
    found = found.take(np.argsort(-found.scores, kind="stable"))
    boxes, truth = found.xyxy, objects.xyxy
    if aspect_ratio is not None:
        boxes, truth = (with_aspect_ratio(each, aspect_ratio) for each in (boxes, truth))

    taken: dict[int, int] = {}  # The detection that found each object.
    for ours, theirs in _pairs(found.image, objects.image):
        overlap = iou(boxes[ours, None], truth[theirs, None]).ravel()
        close = np.flatnonzero(overlap >= min_iou)
        close = close[np.lexsort((-overlap[close], ours[close]))]
        last = -1
        for detection, target in zip(ours[close].tolist(), theirs[close].tolist(), strict=True):
            if detection != last and target not in taken:
                taken[target] = last = detection

    finders = list(taken.values())
    correct, ignored = np.zeros((2, len(boxes)), bool)
    correct[finders] = True
    for ours, theirs in _pairs(found.image, regions.image):
        inside = covered(boxes[ours, None], regions.xyxy[theirs, None]).ravel()
        ignored[ours[inside >= _INSIDE_IGNORED]] = True
    scores = np.full(len(truth), -np.inf)
    scores[list(taken)] = found.scores[finders]
    counted = correct | ~ignored
    return Matches(found.take(counted), correct[counted], objects._replace(scores=scores))


def _pairs(ours: Indices, theirs: Indices) -> Iterator[tuple[Indices, Indices]]:
    """The rows of every pair from one image, in the order of ours, a bounded number at a time."""
    first = np.searchsorted(theirs, ours)
    counts = np.searchsorted(theirs, ours, "right") - first
    before = np.cumsum(counts) - counts
    starts = np.flatnonzero(np.diff(before // _PAIRS_AT_ONCE, prepend=-1))
    for start, stop in pairwise([*starts, len(ours)]):
        rows = np.repeat(np.arange(start, stop), counts[start:stop])
        yield rows, first[rows] + np.arange(len(rows)) - (before[rows] - before[start])
