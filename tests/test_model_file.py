import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from hogscan import FHOG, HOG, Detector, Greedy, MeanShift, pretrained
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


def unpack(path):
    with safetensors.safe_open(path, "numpy") as opened:
        return json.loads(opened.metadata()["hogscan"]), safetensors.numpy.load_file(path)


def pack(path, description, arrays):
    safetensors.numpy.save_file(arrays, path, {"hogscan": json.dumps(description)})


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


def slots(tree):
    """Every container and key in a JSON tree."""
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from slots(tree[key])


ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    3,
    0.5,
    1e-300,
    2**70,
    1e300,
    float("nan"),
    "",
    "x",
    [],
    [0, 0],
    {},
]


@pytest.mark.parametrize("name", ["made here", *pretrained.names()])
def test_a_mutated_file_is_refused_or_works(name, detector, tmp_path):
    path, rng, refused = tmp_path / "m", np.random.default_rng(1), 0
    (detector if name == "made here" else Detector.pretrained(name)).save(path)
    original, arrays = unpack(path)
    for _ in range(120):
        description, changed = json.loads(json.dumps(original)), dict(arrays)
        if rng.random() < 0.8:
            every = list(slots(description))
            container, key = every[rng.integers(len(every))]
            container[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        else:
            key = rng.choice(sorted(arrays))
            array = arrays[key]
            options = [array[:0], array[1:], array.ravel()[::-1], array * 0, -array, array * np.nan]
            changed[key] = np.ascontiguousarray(options[rng.integers(len(options))])
        pack(path, description, changed)
        try:
            loaded = Detector.load(path)
        except ModelError as error:
            assert str(path) in str(error)
            refused += 1
        else:
            for found in loaded.detect_video([IMAGE, np.roll(IMAGE, 1, 0)], 0):
                assert np.isfinite(found.xyxy).all() and (found.scores <= 1).all()
    assert 30 < refused < 120
