"""Fusion of few and many hits, beside OpenCV's greedy suppression, on one thread."""

from functools import partial

import cv2
import numpy as np

from harness import duration, print_table, race
from hogscan.fusion import Greedy, MeanShift

# OpenCV compares each hit with every box kept so far; past this many pairs it takes minutes.
MOST_PAIRS = 2e8


def hits(count, objects, width, height):
    """Hits scattered about `objects` people of 50 to 300 pixels."""
    rng = np.random.default_rng(0)
    which = np.arange(count) % objects
    heights = np.exp(rng.uniform(np.log(50), np.log(300), objects))[which, None]
    offsets = rng.normal(size=(count, 3))
    centres = rng.uniform(0, [width, height], (objects, 2))[which]
    centres += offsets[:, :2] * heights * [0.05, 0.08]
    half = heights * np.exp(0.15 * offsets[:, 2:]) * [0.2, 0.5]
    scores = np.exp(-0.2 * (offsets**2).sum(axis=1)) * rng.uniform(0.8, 1, count)
    return np.hstack([centres - half, centres + half]), scores


def row(name, xyxy, scores):
    methods = [MeanShift(), Greedy(), Greedy(0.5, 0.65, 0.6)]
    programs = [partial(method, xyxy, scores) for method in methods]
    if len(scores) * len(Greedy()(xyxy, scores).best) < MOST_PAIRS:
        xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
        programs.append(partial(cv2.dnn.NMSBoxes, xywh, scores.astype(np.float32), 0, 0.5))
    times = [duration(seconds) for seconds in race(*programs, seconds=0.2)]
    return [f"{len(scores):,} {name}", *times, "not run"][:5]


if __name__ == "__main__":
    print_table(
        ["Hits", "`MeanShift()`", "`Greedy()`", "With overlap and voting", "OpenCV `NMSBoxes`"],
        (
            row(name, *hits(*layout))
            for name, *layout in [
                ("on 3 people", 100, 3, 640, 480),
                ("on 5 people", 500, 5, 640, 480),
                ("on 5 people", 2000, 5, 640, 480),
                ("on 5 people", 100_000, 5, 1920, 1080),
                ("all over 1920×1080", 100_000, 100_000, 1920, 1080),
                ("all over 6000×4000", 100_000, 100_000, 6000, 4000),
                ("far apart", 100_000, 100_000, 100_000, 100_000),
            ]
        ),
    )
