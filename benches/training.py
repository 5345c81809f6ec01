"""Training: time, memory and test accuracy for faces (beside dlib), cars and people.

    python benches/training.py [faces] [cars] [people] [tenfold]

DLIB_PYTHON names an interpreter that has dlib. Each run is a fresh process, timed from the call
to its return, so the time includes whatever hogscan imports on first use.
"""

import json
import os
import re
import resource
import subprocess
import sys
import time

import numpy as np

import hogscan
from harness import DATA, duration, print_table
from hogscan.boxes import centres
from hogscan.evaluation import Curve
from hogscan.evaluation.curves import tally
from hogscan.pretrained.recipes import people, person_dalal
from hogscan.training import Job, train, train_windows

CAR = np.array([100, 40])

# The settings of dlib's own example for these faces.
DLIB = """
import json, resource, sys, tempfile, time, dlib
options = dlib.simple_object_detector_training_options()
options.add_left_right_image_flips, options.C, options.num_threads = True, 5, int(sys.argv[2])
with tempfile.NamedTemporaryFile() as out:
    start = time.perf_counter()
    dlib.train_simple_object_detector(sys.argv[1] + "/training.xml", out.name, options)
    seconds, peak = time.perf_counter() - start, resource.getrusage(0).ru_maxrss
    result = dlib.test_simple_object_detector(sys.argv[1] + "/testing.xml", out.name)
print(json.dumps([seconds, peak, f"AP {result.average_precision:.3f}"]))
"""


def measured(work):
    start = time.perf_counter()
    detector = work()
    seconds = time.perf_counter() - start
    return detector, [seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]


def accuracy(curve, threshold):
    precision, recall = curve.precision_recall(threshold)
    return f"AP {curve.average_precision:.3f}; precision {precision:.2f}, recall {recall:.2f}"


def faces():
    detector, cost = measured(lambda: train(DATA / "faces/training.xml"))
    return [*cost, accuracy(hogscan.evaluate(detector, DATA / "faces/testing.xml"), None)]


def cars():
    folder = DATA / "cars/TrainImages"
    positives, others = (sorted(folder.glob(f"{kind}-*")) for kind in ("pos", "neg"))
    detector, cost = measured(lambda: train_windows(positives, others, "car"))
    return [*cost, accuracy(car_curve(detector), detector.threshold)]


def car_curve(detector):
    """The set's own rule: a car is found once, within an ellipse a quarter of its size."""
    lines = (DATA / "cars/trueLocations.txt").read_text().strip().splitlines()
    scores, correct, count = [], [], 0
    for line in lines:
        number, *corners = map(int, re.findall(r"-?\d+", line))
        unfound = list(np.reshape(corners, (-1, 2))[:, ::-1] + CAR / 2)
        count += len(unfound)
        found = detector.detect(DATA / f"cars/TestImages/test-{number}.pgm", threshold=0)
        for centre in centres(found.xyxy):
            near = [i for i, car in enumerate(unfound) if np.hypot(*(centre - car) * 4 / CAR) <= 1]
            correct.append(bool(near))
            if near:
                del unfound[near[0]]
        scores += found.scores.tolist()
    return Curve(*tally(np.array(scores), np.array(correct)), count, len(lines))


def person(backgrounds=1):
    """More backgrounds are the same files again, which each visit scans at other scales."""

    def build():
        training, validation = people.load(DATA)
        empty = [sample for sample in training + validation if not len(sample.labels)]
        more = people.Split(training + empty * (backgrounds - 1), validation)
        return person_dalal.learn(more, Job())

    detector, cost = measured(build)
    report = hogscan.evaluate(detector, DATA / "people/test-scenes/annotations.json")
    return [*cost, f"{accuracy(report, None)}; miss rate {report.log_average_miss_rate:.1%}"]


RUNS = {
    "faces": ("Faces: 18 in 4 photographs", faces),
    "cars": ("Cars: 550 windows and 500 others", cars),
    "people": ("`person-dalal`: 1,208 windows, 730 backgrounds", person),
    "tenfold": ("The same with 7,300 backgrounds", lambda: person(10)),
}


def row(task, trainer, command):
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    seconds, peak, result = json.loads(output)
    peak *= 1 if sys.platform == "darwin" else 1024
    return task, trainer, duration(seconds), f"{peak / 1e6:,.0f} MB", result


def rows(names):
    for name in names:
        task = RUNS[name][0]
        yield row(task, "hogscan", [sys.executable, __file__, "--run", name])
        if name == "faces" and (python := os.environ.get("DLIB_PYTHON")):
            threads = str(hogscan.get_num_threads())
            yield row(task, "dlib", [python, "-c", DLIB, DATA / "faces", threads])
        elif name == "faces":
            yield task, "dlib", "-", "-", "not run: set DLIB_PYTHON"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        print(json.dumps(RUNS[sys.argv[2]][1]()))
    else:
        header = ("Data", "Trainer", "Time", "Peak memory", "On the test images")
        print_table(header, rows(sys.argv[1:] or RUNS))
