"""Splitting samples into those to learn from and those to judge by."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogscan.datasets import Clip, Sample

FOLDS = 5
_MOST_RUNS = 5
_GAP = (2, 25)
"""The fewest and the most frames that part held-out frames from training frames."""


class Fold(NamedTuple):
    held_out: NDArray[np.intp]
    left_out: NDArray[np.intp]
    """The held-out samples, and the frames too near them to train on."""


def folds(samples: Sequence[Sample], label: str) -> Iterator[Fold]:
    """Up to five splits, each with objects on both sides.

    Neighbouring files often show the same scene, so whole runs of them are held out together.
    """
    shown = np.array([len(sample.objects(label)) > 0 for sample in samples])
    videos: dict[Clip | None, list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        videos[sample.sequence].append(index)
    stills, numbers = np.array(videos.pop(None, []), int), np.zeros(len(samples), int)
    for rows in (stills[shown[stills]], stills[~shown[stills]]):
        numbers[rows] = _runs(len(rows), FOLDS * min(1 + len(rows) // 200, _MOST_RUNS)) % FOLDS
    frames = np.array([sample.frame or 0 for sample in samples])
    clips = [np.array(rows)[np.argsort(frames[rows], kind="stable")] for rows in videos.values()]
    for number, rows in enumerate(clips):
        numbers[rows] = number % FOLDS if len(clips) >= FOLDS else _runs(len(rows), FOLDS)
    for number in reversed(range(FOLDS)):
        held = numbers == number
        left = held.copy()
        for rows in clips:
            if len(span := frames[rows[held[rows]]]):
                gap = np.clip(np.ptp(frames[rows]) // 20, *_GAP)
                left[rows] = (frames[rows] >= span[0] - gap) & (frames[rows] <= span[-1] + gap)
        if shown[held].any() and shown[~left].any():
            yield Fold(np.flatnonzero(held), np.flatnonzero(left))


def thinned(samples: Sequence[Sample], label: str, most: int) -> list[Sample]:
    """About `most` of the samples at most: those with objects and those without, in proportion."""
    shown = [sample for sample in samples if len(sample.objects(label))]
    empty = [sample for sample in samples if not len(sample.objects(label))]
    step = 1 + len(samples) // most
    # Rare objects are worth more than the proportion.
    return shown[:: min(step, 1 + len(shown) // 50)] + empty[::step]


def _runs(count: int, runs: int) -> NDArray[np.intp]:
    return np.arange(count) * runs // max(count, 1)
