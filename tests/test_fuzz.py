"""A quick run of `fuzzing.py`, and a test for each fault that longer runs have found."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hogscan import HOG, PCASIFT, Detector, Greedy, MeanShift
from hogscan.compat.opencv import HOGDescriptor
from hogscan.errors import ModelError
from hogscan.model import file

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
SMALL = {"OPENBLAS_NUM_THREADS": "1", "HOGSCAN_NUM_THREADS": "1"}


def python(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True, env=os.environ | SMALL)


def capped(program):
    """What a program prints with a gigabyte of memory."""
    start = "import resource, numpy as np, hogscan\n"
    return python("-c", f"{start}resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))\n{program}")


@linux
def test_odd_inputs_work_or_are_refused():
    report = python(Path(__file__).with_name("fuzzing.py"), "0", "40")
    assert "FAILED" not in report, report
    assert report.count("worked=") == 9 and "worked=0" not in report


@linux
@pytest.mark.parametrize(
    "call",
    [
        "hogscan.Detector.pretrained().detect(np.broadcast_to(np.uint8(0), (15000, 15000, 3)))",
        "hogscan.HOG().batch(np.broadcast_to(np.uint8(0), (10**9, 16, 16)))",
    ],
)
def test_running_out_of_memory_is_an_error(call):
    assert "no memory" in capped(f"try: {call}\nexcept MemoryError as error: print(error)")


@linux
def test_a_tall_template_of_many_features_scans_in_little_memory():
    program = """
hog = hogscan.HOG(cell=1, block=(1, 4), bins=360)
detector = hogscan.Detector.from_linear(np.zeros(1440 * 200), hog, (1, 203), bias=-9)
print(len(detector.detect(np.zeros((203, 1050), "u1"), max_height=203)))"""
    assert capped(program) == "0\n"


def test_a_thin_image_of_absurd_length_is_refused():
    with pytest.raises(ValueError, match="1000000 pixels a side"):
        Detector.pretrained().detect(np.broadcast_to(np.uint8(0), (200_000_000, 1)))


@pytest.mark.parametrize(("block_stride", "side"), [(8, 15_000), (2048, 100)])
def test_a_scan_of_days_is_refused(block_stride, side):
    detector = Detector.from_linear(np.zeros(36), HOG(block_stride=block_stride), 16)
    image = np.broadcast_to(np.uint8(0), (side, min(side, 1000)))
    with pytest.raises(ValueError, match=r"passes .* use a longer stride"):
        detector.detect(image, min_height=4, stride=1, scale_step=1.001)


def test_too_many_hits_are_refused():
    detector = Detector.from_linear(np.zeros(1), HOG(cell=1, block=1, bins=1), 1)
    with pytest.raises(ValueError, match="over 10000000 windows"):
        detector.detect(np.zeros((3300, 3300), np.uint8))


def test_blocks_that_overlap_absurdly_are_refused():
    with pytest.raises(ValueError, match="longer block stride"):
        HOG(cell=256, block=8, block_stride=1).shape(2048)


def test_a_vanishing_smoothing_changes_nothing():
    image = np.random.default_rng(0).random((24, 24))
    with np.errstate(over="raise"):
        np.testing.assert_array_equal(HOG(smoothing=1e-300)(image), HOG()(image))


@pytest.mark.parametrize(
    "overflow",
    [
        lambda: PCASIFT(components=1, basis=np.full((1, 16, 16, 2), 1e38)),
        lambda: HOGDescriptor().setSVMDetector(np.full(3780, 1e38)),
        lambda: Greedy()([[0, 0, 1e300, 1e300]] * 2, [1, 1]),
        lambda: MeanShift(score="mass")([[0, 0, 1, 1]] * 2, [1e308, 1e308]),
    ],
)
def test_numbers_whose_sums_would_overflow_are_refused(overflow):
    with pytest.raises(ValueError, match=r"1e\+?\d+"):
        overflow()


def test_a_model_has_few_steps():
    (model,) = Detector.pretrained().models
    with pytest.raises(ValueError, match="0 to 32"):
        replace(model, stages=model.stages * 33)


def test_a_model_too_large_to_load_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", 1000)
    with pytest.raises(ModelError, match="at most"):
        Detector.from_linear(np.zeros(3780)).save(tmp_path / "large")
    assert not list(tmp_path.iterdir())
