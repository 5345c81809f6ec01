"""Accuracy against speed on the people test scenes, for the bundled models and for OpenCV 4."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

import hogscan
from harness import DATA, duration, print_table, race
from hogscan import pretrained
from hogscan.boxes import Detections, centres, from_centres, from_xywh, sizes
from hogscan.datasets import Dataset, Sample
from hogscan.evaluation.plots import figure
from hogscan.threads import parallel_map

FIGURE = Path(__file__).parents[1] / "docs/figures/speed-accuracy.png"
TIMED_SCENES = 14
ASPECT_RATIO = 0.41

PEOPLE = cv2.HOGDescriptor()
PEOPLE.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
padded = partial(PEOPLE.detectMultiScale, winStride=(8, 8), padding=(16, 16), scale=1.05)


def people_in(windows, scores):
    """OpenCV reports whole windows, of which the person is three quarters."""
    windows = from_xywh(windows)
    boxes = from_centres(centres(windows), sizes(windows)[:, 1:] * 0.75 * (ASPECT_RATIO, 1))
    return Detections(boxes, np.ravel(scores), "person")


def opencv_default(image):
    return people_in(*PEOPLE.detectMultiScale(image))


def opencv_tuned(image):
    hits = people_in(*padded(image, hitThreshold=-0.5, groupThreshold=0))
    return hits[hogscan.Greedy(iou=0.5, overlap=0.65)(hits.xyxy, hits.scores).best]


def greyed(data):
    return Dataset(
        Sample(cv2.cvtColor(each.load(), cv2.COLOR_RGB2GRAY), each.xyxy, each.labels, each.ignore)
        for each in data
    )


def contenders():
    """Each name, with its detector or function."""
    models = {name: hogscan.Detector.pretrained(name) for name in pretrained.names()}
    return {name: model for name, model in models.items() if name != "person-motion"} | {
        "OpenCV, default call": opencv_default,
        "OpenCV, tuned": opencv_tuned,
    }


def report(contender, data):
    if not isinstance(contender, hogscan.Detector):
        find = contender
        contender = list(parallel_map(lambda sample: find(sample.load()), data))
    return hogscan.evaluate(contender, data, aspect_ratio=ASPECT_RATIO)


def times(every, data):
    """Mean seconds on one thread for OpenCV's padded call, then for each contender."""
    hogscan.set_num_threads(1)
    programs = [padded, *(getattr(each, "detect", each) for each in every)]
    images = (each.load() for each in data[:: len(data) // TIMED_SCENES][:TIMED_SCENES])
    races = [race(*(partial(each, image) for each in programs), seconds=0) for image in images]
    hogscan.set_num_threads()
    return np.mean(races, axis=0)


def draw(names, speeds, miss_rates):
    FIGURE.parent.mkdir(exist_ok=True)
    with figure(FIGURE, 1) as (_, (axes,)):
        for name, *point in zip(names, speeds, 100 * np.array(miss_rates), strict=True):
            axes.plot(*point, "o", color="grey" if name.startswith("OpenCV") else "C0")
            above = -14 if name == "person" else 7  # Clear of person-parts.
            axes.annotate(name, point, (0, above), textcoords="offset points", ha="center")
        axes.set(xscale="log", xlim=(0.5, 80), ylim=(0, 70))
        axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50], [f"{tick}×" for tick in ticks])
        axes.set_xlabel("Speed on one thread, against OpenCV's padded call")
        axes.set_ylabel("Log-average miss rate (%); lower is better")
        axes.grid(alpha=0.3)


def main():
    cv2.setNumThreads(1)
    data, every = hogscan.load_dataset(DATA / "people/test-scenes/annotations.json"), contenders()
    reference, *seconds = times(every.values(), data)
    rows, miss_rates, grey = [], [], greyed(data)
    for (name, contender), taken in zip(every.items(), seconds, strict=True):
        colour, ours = report(contender, data), isinstance(contender, hogscan.Detector)
        miss_rates.append(colour.log_average_miss_rate)
        in_grey = f"{report(contender, grey).log_average_miss_rate:.1%}" if ours else ""
        shares = colour.average_precision, *colour.precision_recall(None if ours else 0)
        rows.append(
            [f"`{name}`" if ours else name]
            + [f"{miss_rates[-1]:.1%}", in_grey]
            + [f"{share:.3f}" for share in shares]
            + [duration(taken), f"{reference / taken:.1f}×"]
        )
    print_table(
        ["Detector", "Miss rate", "Grey", "AP", "Precision", "Recall", "Time", "Speed"], rows
    )
    print(
        f"Precision and recall are at the default threshold. Time is the mean of {TIMED_SCENES} "
        "scenes on one thread; speed compares it with OpenCV's `detectMultiScale(winStride=(8, 8), "
        f"padding=(16, 16), scale=1.05)`, which took {duration(reference)}.\n"
    )
    draw(every, reference / np.array(seconds), miss_rates)


if __name__ == "__main__":
    main()
