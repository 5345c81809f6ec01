"""Motion descriptors, and what they add to `person`: python benches/motion.py [PART...]

The parts are windows, frames, speed and memory. The first two keep their results in
out/motion.json, and resume from it; delete it after changing the code.
"""

import json
import resource
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import hogscan
import motion_windows
from harness import DATA, duration, print_table, race
from hogscan import Detector
from hogscan.motion import Persistence, VideoRescore
from hogscan.motion.descriptors import DESCRIPTORS

CACHE = Path(__file__).parents[1] / "out" / "motion.json"
MISS_RATES = (0.05, 0.1, 0.2)


def cached(key: str, compute: Callable[[], Any]) -> Any:
    results = json.loads(CACHE.read_text()) if CACHE.exists() else {}
    if key not in results:
        results[key] = compute()
        CACHE.parent.mkdir(exist_ok=True)
        CACHE.write_text(json.dumps(results))
    return results[key]


@cache
def video(split: str) -> hogscan.Dataset:
    return hogscan.load_dataset(DATA / "video" / split).ignoring_below(96)


def windows() -> None:
    descriptors = {name: kind() for name, kind in DESCRIPTORS.items()}
    taught = cache(lambda: motion_windows.gather(video("train"), descriptors, 5, 11, True))
    tested = cache(lambda: motion_windows.gather(video("test"), descriptors, 2, 1, False))

    learned = cache(lambda *names: motion_windows.learn(names, taught()))

    def measure(names: list[str], mixed: bool) -> list[int]:
        plane = motion_windows.mixture(*map(learned, names)) if mixed else learned(*names)
        return motion_windows.false_positives(names, plane, tested(), MISS_RATES)

    entries = {name: ([name], False) for name in ("R-HOG", *descriptors)}
    for mixed, kind in enumerate(("one SVM", "mixture")):
        entries |= {f"R-HOG + {name}, {kind}": (["R-HOG", name], mixed) for name in descriptors}
    counts = {title: cached(title, partial(measure, *entry)) for title, entry in entries.items()}
    people, background = cached("windows", lambda: tested().counts())
    print(f"video/test: {people} people and {background:,} background windows. False positives for")
    print("each million windows (their number), and how many times fewer than R-HOG's:\n")

    def cell(count: int, baseline: int) -> str:
        ratio = f", {baseline / count:.1f}×" if 0 < count <= baseline else ""
        return f"{1e6 * count / background:,.0f} ({count:,}){ratio}"

    rows = [[title, *map(cell, each, counts["R-HOG"])] for title, each in counts.items()]
    print_table(["Features", *(f"{rate:.0%} missed" for rate in MISS_RATES)], rows)


def without(detector: Detector, *kinds: type) -> Detector:
    (model,) = detector.models
    return Detector(replace(model, stages=[s for s in model.stages if not isinstance(s, kinds)]))


def frames() -> None:
    full, test = Detector.pretrained("person-motion"), video("test")
    detectors = {
        "person": Detector.pretrained("person"),
        "person-motion without its motion expert": without(full, VideoRescore),
        "person-motion without support from the frame before": without(full, Persistence),
        "person-motion": full,
    }
    names = [sample.sequence.name for sample in test]
    clips = {
        n: slice(names.index(n), names.index(n) + names.count(n)) for n in dict.fromkeys(names)
    }

    def measure(detector: Detector) -> list[float]:
        found = []
        for rows in clips.values():
            found += detector.detect_video((each.load() for each in test[rows]), threshold=0)
        judge = partial(hogscan.evaluate, aspect_ratio=detector.aspect_ratio)
        each = [judge(found[rows], test[rows]) for rows in clips.values()]
        whole = judge(found, test)
        stills = hogscan.evaluate(detector, DATA / "people/test-scenes/annotations.json")
        rates = [report.log_average_miss_rate for report in (whole, *each, stills)]
        return [*rates, *whole.precision_recall(detector.threshold)]

    results = {name: cached(d.fingerprint, partial(measure, d)) for name, d in detectors.items()}
    rows = [
        [name, f"{values[0] / results['person'][0] - 1:+.1%}", *(f"{v:.1%}" for v in values)]
        for name, values in results.items()
    ]
    print("Log-average miss rates, then precision and recall in video at the default threshold:\n")
    sets = ["video/test", *clips, "people/test-scenes"]
    print_table(["Model", "Relative change", *sets, "Precision", "Recall"], rows)


def advance(stream: Iterator[Any], count: int) -> None:
    list(islice(stream, count))


def speed() -> None:
    import cv2

    opencv = cv2.HOGDescriptor()
    opencv.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    scan = partial(opencv.detectMultiScale, winStride=(8, 8), padding=(16, 16), scale=1.05)
    hogscan.set_num_threads(1)
    cv2.setNumThreads(1)
    rows = []
    for clip in dict.fromkeys(sample.sequence for sample in video("test")):
        images = [clip.load(len(clip) // 2 + step) for step in range(20)]
        images += images[-2:0:-1]
        names = ("person", "person-motion")
        streams = [Detector.pretrained(name).detect_video(cycle(images)) for name in names]
        # Our frames are timed in runs, so that each follows the one before as it does in use.
        runs = [partial(advance, stream, len(images)) for stream in streams]
        *ours, theirs = race(*runs, partial(scan, images[10]), seconds=2)
        still, moving = (seconds / len(images) for seconds in ours)
        rows.append([clip.name, *map(duration, (theirs, still, moving)), f"{theirs / moving:.1f}×"])
    print("One 640×480 frame, on one thread:\n")
    print_table(["Video", "OpenCV", "person", "person-motion", "Faster than OpenCV"], rows)


def memory() -> None:
    clip = video("test")[0].sequence
    images = [clip.load(index)[120:360, 160:480].copy() for index in range(40)]
    found = Detector.pretrained("person-motion").detect_video(cycle(images + images[-2:0:-1]))
    peaks = {
        count: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for count, _ in enumerate(islice(found, 10_000), 1)
        if count in (100, 1000, 10_000)
    }
    rows = [[f"{count:,}", f"{peak / 1024:.1f} MiB"] for count, peak in peaks.items()]
    print_table(["Frames of 320×240", "Peak memory"], rows)


if __name__ == "__main__":
    # Memory comes first, while the process's peak is still its own.
    for part in (memory, speed, frames, windows):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            hogscan.set_num_threads()
