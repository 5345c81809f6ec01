"""A first look at the images and boxes, and the setting aside of boxes that cannot be learned."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogscan.boxes import Boxes, covered, sizes
from hogscan.datasets import Sample
from hogscan.records import Size
from hogscan.threads import parallel_map

SMALLEST_SIDE = 4
_LOOKS = 16

Faults = dict[str, NDArray[np.bool_]]
"""For each reason to leave a box out, the boxes to which it applies."""


class OddBox(NamedTuple):
    image: str
    label: str
    xyxy: tuple[float, ...]
    reason: str

    def __str__(self) -> str:
        box = ", ".join(f"{edge:g}" for edge in self.xyxy)
        return f"{self.image}: the {self.label!r} at [{box}] {self.reason}"


def image_sizes(samples: Sequence[Sample]) -> list[Size]:
    """Each image's size, from its header where it has one, and from one frame of each video."""
    videos = {sample.sequence: sample for sample in samples if sample.sequence is not None}
    known = {video: sample.size() for video, sample in videos.items()}
    return [s.size() if s.sequence is None else known[s.sequence] for s in samples]


def context(objects: Boxes, image_sizes: NDArray[np.int_]) -> float:
    """How much image usually lies all round a box, as a share of the root of its area."""
    gaps = np.minimum(objects[:, :2], image_sizes - objects[:, 2:]).min(axis=1)
    return max(0.0, float(np.median(gaps / np.sqrt(sizes(objects).prod(axis=1)))))


def broken(boxes: Boxes, size: Size) -> Faults:
    """The faults that make a box useless to any model."""
    inside = covered(boxes, np.array([[0.0, 0.0, *size]]))[:, 0]
    return {
        f"is under {SMALLEST_SIDE} px wide or tall": sizes(boxes).min(axis=1) < SMALLEST_SIDE,
        "lies mostly outside the {}×{} image".format(*size): inside < 0.5,
    }


def set_aside(
    samples: Sequence[Sample], label: str, faults: Callable[[int, Boxes], Faults]
) -> tuple[list[Sample], list[OddBox]]:
    """The samples with faulty boxes as ignore regions, and those boxes.

    `faults` takes a sample's index and its objects.
    """
    kept, odd = list(samples), []
    for index, sample in enumerate(samples):
        rows = np.flatnonzero((sample.labels == label) & ~sample.ignore)
        if not len(rows):
            continue
        boxes, ignore = sample.xyxy, np.zeros(len(sample.labels), bool)
        for reason, faulty in faults(index, boxes[rows]).items():
            for row in rows[faulty & ~ignore[rows]]:
                odd.append(OddBox(sample.name, label, tuple(boxes[row].tolist()), reason))
                ignore[row] = True
        if ignore.any():
            kept[index] = sample.ignoring(ignore)
    return kept, odd


def grey_share(samples: Sequence[Sample], label: str) -> float:
    """The share of the images with objects to turn grey, so that colour does not tell them."""
    shown = [sample for sample in samples if len(sample.objects(label))]
    empty = [sample for sample in samples if not len(sample.objects(label))]
    if not shown or not empty or not (wanted := _greyness(empty)):
        return 0.0
    already = _greyness(shown)
    return (wanted - already) / (1 - already) if wanted > already else 0.0


def _greyness(samples: Sequence[Sample]) -> float:
    def is_grey(sample: Sample) -> bool:
        some = np.atleast_3d(sample.load())[::8, ::8, :3]
        return bool((some == some[..., :1]).all())

    return float(np.mean(list(parallel_map(is_grey, samples[:: 1 + len(samples) // _LOOKS]))))
