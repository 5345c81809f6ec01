"""Fig. 6.6 of the thesis: each motion descriptor as a classifier of windows, alone and with R-HOG.

As in Fig. 6.9, flow is computed once for the frame and rescaled with each window or level, so that
people and background are treated alike. benches/motion.py prints the table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from hogscan import HOG, optical_flow
from hogscan.boxes import Boxes, centres, covered, from_centres, sizes
from hogscan.datasets import Sample
from hogscan.descriptors import Features
from hogscan.model import Scene
from hogscan.motion.base import MotionDescriptor, Movement
from hogscan.threads import parallel_map
from hogscan.training.svm import Hyperplane, fit_svm

APPEARANCE = HOG(gamma="sqrt")
WINDOW, PERSON, STRIDE, SCALE_STEP = (64, 128), (40, 96), 8, 1.25
MARGIN = 128
MINING_ROUNDS, MINED = 2, 1500

Maps = dict[str, Features]


class Pair:
    """A frame and an earlier one, of which any area can be described at any size."""

    def __init__(self, sample: Sample, gap: int, descriptors: dict[str, MotionDescriptor]) -> None:
        frames = [sample.load(), sample.load_neighbour(-gap)]
        greys = [np.asarray(Image.fromarray(frame).convert("L")) for frame in frames]
        planes = [
            *(np.float32(grey) / 255 for grey in greys),
            *optical_flow(*frames).transpose(2, 0, 1),
        ]
        self.planes = [Image.fromarray(np.pad(plane, MARGIN, "edge")) for plane in planes]
        self.scene, self.descriptors = Scene(frames[0], [APPEARANCE]), descriptors

    def describe(self, area: Boxes, size: tuple[int, int], mirror: bool = False) -> Maps:
        box, scale = tuple(area + MARGIN), size[1] / (area[3] - area[1])
        planes = np.array([each.resize(size, Image.BILINEAR, box) for each in self.planes])
        planes[2:] *= scale
        if mirror:
            planes, area = (
                planes[..., ::-1] * np.float32([1, 1, -1, 1])[:, None, None],
                area[[2, 1, 0, 3]],
            )
        movement = Movement(*planes[:, None])
        maps = {name: each.describe(movement)[0] for name, each in self.descriptors.items()}
        return maps | {"R-HOG": APPEARANCE.extractor.crops(self.scene.pyramid, area[None], size)[0]}


@dataclass
class Level:
    maps: Maps
    clear: NDArray[np.bool_]
    """By row and column: the windows that show nobody."""

    def windows(self, name: str) -> Features:
        """A view, by row, column, block row, block column and feature."""
        blocks = np.subtract(self.maps[name].shape[:2], self.clear.shape) + 1
        return np.moveaxis(sliding_window_view(self.maps[name], blocks, (0, 1)), 2, 4)

    def rows(self, names: Sequence[str], chosen: NDArray[np.bool_]) -> Features:
        where = tuple(np.argwhere(self.clear)[chosen].T)
        views = [self.windows(name) for name in names]
        return np.hstack([each[where].reshape(-1, each[0, 0].size) for each in views])

    def scores(self, names: Sequence[str], plane: Hyperplane) -> NDArray[np.float64]:
        total, weights = np.full(self.clear.shape, plane.bias), plane.weights
        for name in names:
            rows, columns, *blocks, features = self.windows(name).shape
            own, weights = np.split(weights, [np.prod(blocks) * features])
            products = np.tensordot(own.reshape(*blocks, features), self.maps[name], (2, 2))
            for y, x in np.ndindex(*blocks):
                total += products[y, x, y : y + rows, x : x + columns]
        return total[self.clear]


@dataclass
class Windows:
    people: dict[str, Features]
    background: list[Level]

    def counts(self) -> tuple[int, int]:
        return len(self.people["R-HOG"]), sum(int(level.clear.sum()) for level in self.background)

    def person_rows(self, names: Sequence[str]) -> Features:
        return np.hstack([self.people[name] for name in names])

    def scores(self, names: Sequence[str], plane: Hyperplane) -> NDArray[np.float64]:
        return np.concatenate([level.scores(names, plane) for level in self.background])


def in_full_view(sample: Sample, size: tuple[int, int]) -> Boxes:
    """People at least 96 px tall, inside the frame, and not a third hidden by somebody nearer."""
    boxes = sample.xyxy
    hidden = (covered(boxes, boxes) * (boxes[:, 3:] < boxes[:, 3])).max(axis=1, initial=0)
    if sample.visibility is not None:
        hidden = np.maximum(hidden, 1 - sample.visibility)
    inside = covered(boxes, np.array([[0.0, 0, *size]]))[:, 0] > 0.95
    return boxes[~sample.ignore & (sizes(boxes)[:, 1] >= 96) & (hidden < 1 / 3) & inside]


def levels(pair: Pair, sample: Sample) -> list[Level]:
    found, scale = [], 1.0
    while min(grid := (np.divide(pair.scene.size, scale) - WINDOW) // STRIDE + 1) >= 1:
        size = ((grid - 1) * STRIDE + WINDOW).astype(int)
        corners = (
            np.moveaxis(np.indices(grid[::-1].astype(int))[::-1], 0, 2).reshape(-1, 2) * STRIDE
        )
        boxes = from_centres(corners + np.divide(WINDOW, 2), PERSON) * scale
        clear = covered(boxes, sample.xyxy).max(axis=1, initial=0) < 0.1
        maps = pair.describe(np.r_[0, 0, size * scale], tuple(size.tolist()))
        found.append(Level(maps, clear.reshape(grid[::-1].astype(int))))
        scale *= SCALE_STEP
    return found


def gather(
    samples: Sequence[Sample],
    descriptors: dict[str, MotionDescriptor],
    every: int,
    scanned: int,
    training: bool,
) -> Windows:
    """The people of one frame in `every`, and the background of one of those in `scanned`."""

    def work(item: tuple[int, Sample]) -> tuple[list[Maps], list[Level]]:
        index, sample = item
        pair = Pair(sample, 1 + index % 3 if training else 1, descriptors)
        people = in_full_view(sample, pair.scene.size)
        areas = from_centres(centres(people), sizes(people)[:, 1:] / PERSON[1] * WINDOW)
        mirrors = (False, True) if training else (False,)
        crops = [pair.describe(area, WINDOW, mirror) for area in areas for mirror in mirrors]
        return crops, [] if index % scanned else levels(pair, sample)

    chosen = [sample for sample in samples if sample.frame % every == every - 1]
    done = list(parallel_map(work, enumerate(chosen)))
    crops = [crop for each, _ in done for crop in each]
    backgrounds = [level for _, each in done for level in each]
    return Windows(
        {name: np.array([c[name].ravel() for c in crops]) for name in crops[0]}, backgrounds
    )


def learn(names: Sequence[str], windows: Windows) -> Hyperplane:
    """An SVM fitted to random negatives, then refitted with the hardest ones added."""
    rows, plane = windows.person_rows(names), None
    people, counts = len(rows), [level.clear.sum() for level in windows.background]
    scores, taken = np.random.default_rng(0).random(sum(counts)), np.zeros(sum(counts), bool)
    for _ in range(1 + MINING_ROUNDS):
        if plane is not None:
            scores = np.where(taken, -np.inf, windows.scores(names, plane))
        chosen = np.zeros_like(taken)
        chosen[np.argsort(-scores)[:MINED]] = True
        taken |= chosen
        parts = zip(windows.background, np.split(chosen, np.cumsum(counts)[:-1]), strict=True)
        rows = np.vstack([rows, *(level.rows(names, part) for level, part in parts)])
        plane = fit_svm(rows, np.arange(len(rows)) < people, 0.01, plane, 1e-3)
    return plane


def mixture(appearance: Hyperplane, motion: Hyperplane) -> Hyperplane:
    """Two experts as one classifier (6.5.3). The motion expert's say is fixed at a half."""
    return Hyperplane(np.r_[appearance.weights, motion.weights / 2], 0.0)


def false_positives(
    names: Sequence[str], plane: Hyperplane, windows: Windows, miss_rates: Sequence[float]
) -> list[int]:
    """How many background windows pass the threshold that gives each miss rate."""
    background = windows.scores(names, plane)
    cuts = np.quantile(plane(windows.person_rows(names)), miss_rates)
    return [int((background >= cut).sum()) for cut in cuts]
