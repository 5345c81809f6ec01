"""The drop-ins and the descriptors beside OpenCV and scikit-image, on one thread each.

`--agreement` instead compares boxes and miss rates with OpenCV's on the test scenes.
"""

import sys
from collections.abc import Iterator
from functools import partial
from timeit import timeit

import cv2
import numpy as np
from skimage import color, feature

import hogscan
from harness import DATA, duration, print_table, race
from hogscan.compat.opencv import HOGDescriptor
from hogscan.compat.skimage import hog
from hogscan.datasets import Dataset

LAYOUT = ((16, 16), (8, 8), (8, 8), 9, 1, -1, 0, 0.2, True)
DAIMLER = ((48, 96), *LAYOUT[:4])
PERSON = np.array([0, 0.125, 1, 0.875])
"""Where a person stands in either window. The protocol resets the width."""
TURN = 0.02
"""The seconds for which each program repeats its call, in the race of loops."""


def scenes() -> Dataset:
    return hogscan.load_dataset(DATA / "people/test-scenes/annotations.json")


def photograph(width: int, height: int) -> np.ndarray:
    """The first scene that is at least 640×480, in BGR at this size."""
    images = (
        cv2.imread(str(path)) for path in hogscan.images.find_images(DATA / "people/test-scenes")
    )
    image = next(each for each in images if each.shape[0] >= 480 and each.shape[1] >= 640)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def with_weights(kind, weights, *settings):
    detector = kind(*settings)
    detector.setSVMDetector(weights)
    return detector


def opencv_races() -> Iterator[tuple]:
    weights = cv2.HOGDescriptor_getDefaultPeopleDetector()
    pair = [with_weights(kind, weights) for kind in (HOGDescriptor, cv2.HOGDescriptor)]
    vga = photograph(640, 480)
    grey = cv2.cvtColor(vga, cv2.COLOR_BGR2GRAY)
    for name, image, options in [
        ("640×480", vga, {}),
        ("640×480 grey", grey, {}),
        ("1280×720", photograph(1280, 720), {}),
        ("333×251", photograph(333, 251), {}),
        ("640×480, stride 4, padding 8", vga, {"winStride": (4, 4), "padding": (8, 8)}),
        ("640×480, mean shift", vga, {"useMeanshiftGrouping": True, "hitThreshold": -0.5}),
    ]:
        yield (
            f"`detectMultiScale`, {name}",
            *(partial(h.detectMultiScale, image, **options) for h in pair),
        )
    whole = [kind((640, 480), *LAYOUT) for kind in (HOGDescriptor, cv2.HOGDescriptor)]
    window = vga[100:228, 200:264].copy()
    yield "`compute`, 640×480 as one window", *(partial(h.compute, vga) for h in whole)
    yield "`compute`, all 3,285 windows of 640×480", *(partial(h.compute, vga) for h in pair)
    yield "`compute`, one 64×128 window", *(partial(h.compute, window) for h in pair)
    yield (
        "`FHOG`, 640×480 grey, against `compute`",
        partial(hogscan.FHOG(), grey),
        partial(whole[1].compute, grey),
    )


def many_window_races() -> Iterator[tuple]:
    vga, rng = photograph(640, 480), np.random.default_rng(0)
    corners = rng.integers(0, (640 - 64, 480 - 128), (10_000, 2))
    ours, theirs = hogscan.HOG(gamma="sqrt"), cv2.HOGDescriptor()
    stack = np.stack([vga[y : y + 128, x : x + 64] for x, y in corners])
    yield (
        "`.batch`, 10,000 windows of 64×128",
        partial(ours.batch, stack),
        lambda: [theirs.compute(each) for each in stack],
    )
    digits, small = (
        stack[:, :28, :28, 1].copy(),
        cv2.HOGDescriptor((28, 28), (14, 14), (7, 7), (7, 7), 9),
    )
    yield (
        "`.batch`, 10,000 grey images of 28×28",
        partial(hogscan.HOG(cell=7).batch, digits),
        lambda: [small.compute(each) for each in digits],
    )
    some = corners[:1000]
    yield (
        "`.at`, 1,000 windows",
        partial(ours.at, vga, some + np.array([32, 64]), (64, 128)),
        partial(theirs.compute, vga, locations=some.tolist()),
    )
    boxes = np.hstack([some // 2, some // 2 + (96, 192)])
    yield (
        "`.windows`, 1,000 boxes of 96×192",
        partial(ours.windows, vga, boxes, (64, 128)),
        lambda: [
            theirs.compute(cv2.resize(vga[y0:y1, x0:x1], (64, 128))) for x0, y0, x1, y1 in boxes
        ],
    )


def skimage_races() -> Iterator[tuple]:
    rgb = photograph(640, 480)[..., ::-1].copy()
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    for name, image, options in [
        ("640×480 grey uint8", grey, {}),
        ("640×480 grey float64", color.rgb2gray(rgb), {}),
        ("640×480 RGB uint8", rgb, {"channel_axis": -1}),
        ("640×480 RGB float64", rgb / 255, {"channel_axis": -1}),
        ("640×480 grey, `transform_sqrt`", grey, {"transform_sqrt": True}),
        ("640×480 grey float64, 8 bins", grey / 255, {"orientations": 8}),
        ("640×480 grey, `visualize`", grey, {"visualize": True}),
        ("one 64×128 grey window", grey[100:228, 200:264].copy(), {}),
        ("one 64×128 RGB window", rgb[100:228, 200:264].copy(), {"channel_axis": -1}),
        ("28×28 grey", grey[100:128, 200:228].copy(), {}),
    ]:
        yield (
            f"`hog`, {name}",
            partial(hog, image, **options),
            partial(feature.hog, image, **options),
        )


def timed(name: str, *programs) -> tuple[str, ...]:
    ours, theirs = race(*programs, seconds=1)
    calls = [max(1, round(TURN / seconds)) for seconds in (ours, theirs)]
    loops = (partial(timeit, each, number=n) for each, n in zip(programs, calls, strict=True))
    our_loop, their_loop = np.divide(race(*loops, seconds=1), calls)
    ratios = (theirs / ours, their_loop / our_loop)
    return name, duration(ours), duration(theirs), *(f"{ratio:.1f}×" for ratio in ratios)


def people(found) -> hogscan.Detections:
    windows = np.reshape(found[0], (-1, 4))
    boxes = np.tile(windows[:, :2], 2) + np.tile(windows[:, 2:], 2) * PERSON
    return hogscan.Detections(boxes, np.ravel(found[1]), "person")


def agreement(name: str, getter: str, *settings) -> tuple[str, ...]:
    dataset, kinds = scenes(), (HOGDescriptor, cv2.HOGDescriptor)
    own, opencvs = (getattr(kind, getter)() for kind in kinds)
    detectors = [with_weights(HOGDescriptor, own, *settings)]
    detectors += [with_weights(kind, opencvs, *settings) for kind in kinds]
    images = (np.ascontiguousarray(sample.load()[..., ::-1]) for sample in dataset)
    found = [[detector.detectMultiScale(image) for detector in detectors] for image in images]
    same = np.mean([np.array_equal(ours[0], theirs[0]) for _, ours, theirs in found])
    reports = (
        hogscan.evaluate([people(each[index]) for each in found], dataset, aspect_ratio=0.41)
        for index in (0, 2)
    )
    return name, f"{same:.1%}", *(f"{report.log_average_miss_rate:.1%}" for report in reports)


def main() -> None:
    cv2.setNumThreads(1)
    hogscan.set_num_threads(1)
    if "--agreement" in sys.argv:
        header = ["Scenes with the same boxes", "Miss rate, hogscan's weights", "OpenCV's weights"]
        rows = [
            ("Default", "getDefaultPeopleDetector"),
            ("Daimler", "getDaimlerPeopleDetector", *DAIMLER),
        ]
        print_table(["Layout", *header], (agreement(*row) for row in rows))
        return
    for peer, races in [
        ("OpenCV", opencv_races),
        ("OpenCV", many_window_races),
        ("scikit-image", skimage_races),
    ]:
        header = ["Work", "hogscan", peer, "Speed-up", "In a loop"]
        print_table(header, (timed(*each) for each in races()))


if __name__ == "__main__":
    main()
