"""hogscan inside other people's programs: copies, threads, forks, signals and exit."""

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import hogscan
from hogscan import descriptors, motion, pretrained

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and timers")
IMAGE = np.random.default_rng(0).integers(0, 256, (150, 100, 3), np.uint8)
COPIES = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
BUSY = """
import os, signal, threading, time, numpy as np, hogscan
hogscan.set_num_threads(2)
detector = hogscan.Detector.from_linear(np.random.default_rng(0).normal(0, 0.01, 3780), bias=-1)
image = np.random.default_rng(0).integers(0, 256, (300, 300), np.uint8)
expected = detector.detect(image, 0)

def forever(**options):
    while True:
        detector.detect(image, **options)

def in_background(**options):
    threading.Thread(target=forever, kwargs=options, daemon=True).start()
    time.sleep(0.1)
"""


def run(program):
    """A program must end cleanly, and long before its endless work would."""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", BUSY + program]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


@pytest.mark.parametrize("name", pretrained.names())
def test_a_used_detector_is_copied_whole(name):
    detector = hogscan.Detector.pretrained(name)
    expected = list(detector.detect_video([IMAGE] * 2, 0))
    for copied in COPIES:
        assert copied(detector).fingerprint == detector.fingerprint
        assert list(copied(detector).detect_video([IMAGE] * 2, 0)) == expected


@pytest.mark.parametrize(
    "descriptor",
    [
        *(getattr(descriptors, name)() for name in ("HOG", "FHOG", "CHOG", "R2HOG", "Haar")),
        descriptors.Joined([descriptors.CentreSurroundHOG(), descriptors.ShapeContext()]),
        descriptors.PCASIFT(components=1, basis=np.ones((1, 16, 16, 2))),
        motion.IMHcd(),
    ],
)
def test_a_used_descriptor_is_copied_whole(descriptor):
    images = [IMAGE] if isinstance(descriptor, descriptors.Descriptor) else [IMAGE, IMAGE[::-1]]
    expected = descriptor(*images)
    for copied in COPIES:
        assert copied(descriptor) == descriptor
        np.testing.assert_array_equal(copied(descriptor)(*images), expected)


@posix
def test_a_child_forked_during_a_detection_detects():
    program = """
in_background()
for _ in range(5):
    if (child := os.fork()) == 0:
        signal.alarm(50)
        os._exit(detector.detect(image, 0) != expected)
    print(os.waitpid(child, 0)[1], end="")"""
    assert run(program) == "00000"


def test_the_interpreter_exits_while_daemon_threads_detect():
    assert run("in_background(); in_background(stride=1, scale_step=1.001); print('end')") == "end"


def test_a_short_call_does_not_wait_for_another_threads_long_one():
    program = """
in_background(stride=1, scale_step=1.001, min_height=30)
print(detector.detect(image, 0) == expected)"""
    assert run(program) == "True"


@posix
def test_ctrl_c_ends_one_costly_tile():
    program = """
hog = hogscan.HOG(cell=1, block=1, bins=8)
slow = hogscan.Detector.from_linear(np.zeros(8 * 512 * 512), hog, 512, bias=-9)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    slow.detect(np.zeros((4000, 1000), np.uint8), max_height=512)
except KeyboardInterrupt:
    print("interrupted")"""
    assert run(program) == "interrupted"
