import pickle
from dataclasses import replace

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from hogscan import FHOG, HOG, Detector, Greedy, MeanShift
from hogscan.errors import ModelError
from hogscan.model import Calibration, file

IMAGE = np.random.default_rng(0).integers(0, 256, (150, 100, 3), np.uint8)


@pytest.fixture
def detector():
    rng = np.random.default_rng(0)
    first = Detector.from_linear(rng.normal(0, 0.1, 324), HOG(gamma="sqrt"), 32, margin=(4, 2))
    second = Detector.from_linear(rng.normal(0, 0.1, 187), FHOG(), (16, 24), label='é "b"\n')
    settings = {"fusion": (MeanShift(c=-1), Greedy(overlap=0.6)), "calibration": Calibration(2, 1)}
    return Detector(replace(first.models[0], stride=4, **settings), *second.models)


def test_a_saved_detector_comes_back_whole(detector, tmp_path):
    detector.save(tmp_path / "m")
    loaded = Detector.load(tmp_path / "m")
    assert len(detector.detect(IMAGE, 0)) > 2
    assert loaded.detect(IMAGE, 0) == detector.detect(IMAGE, 0)
    assert loaded.fingerprint == detector.fingerprint != Detector(detector.models[0]).fingerprint


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda whole: b"", "not a hogscan model"),
        (lambda whole: whole[:-10], "cut short"),
        (lambda whole: pickle.dumps(print), "not a hogscan model"),
        (lambda whole: safetensors.numpy.save({"a": np.ones(2)}), "not a hogscan model"),
        (lambda whole: whole.replace(b'version\\": 1', b'version\\": 7'), "version 7.*upgrade"),
        (lambda whole: whole.replace(b"FHOG", b"eval"), "knows no 'eval'"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(detector, tmp_path, spoil, cause):
    (tmp_path / "bad.hogscan").write_bytes(spoil(file.serialise(detector.models)))
    with pytest.raises(ModelError, match=f"bad.hogscan.*{cause}"):
        Detector.load(tmp_path / "bad.hogscan")


def test_missing_huge_and_unknown_models_are_refused(tmp_path):
    with pytest.raises(ModelError, match="absent: No such file"):
        Detector.load(tmp_path / "absent")
    with pytest.raises(ModelError, match="not a file"):
        Detector.load(tmp_path)
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(file.MAX_BYTES + 1)
    with pytest.raises(ModelError, match="at most 256 MB"):
        Detector.load(tmp_path / "huge")
    with pytest.raises(ModelError, match="person-dalal"):
        Detector.pretrained("../people")
