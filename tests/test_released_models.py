"""Version 1 files, which every release must open whole. They are never rewritten.

Beside each is what it finds in the frames: by label, rows of frame, score, box and any parts.
"""

import inspect
import json
import re
from pathlib import Path

import numpy as np
import pytest
import safetensors

from hogscan import Detector
from hogscan.model import file

FOLDER = Path(__file__).parent / "fixtures" / "models-v1"
MODELS = sorted(FOLDER.glob("*.hogscan"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_version_1_file_finds_what_it_always_did(simd, path):
    expected, rows = json.loads(path.with_suffix(".json").read_text()), {}
    count = 1 + max(row[0] for each in expected.values() for row in each)
    for found in Detector.load(path).detect_video(sorted(FOLDER.glob("*.png"))[:count], 0):
        for index, label in enumerate(found.labels):
            parts = [] if found.parts is None else found.parts[index].ravel()
            row = [found.frame, found.scores[index], *found.xyxy[index], *parts]
            rows.setdefault(label, []).append(row)
    assert rows.keys() == expected.keys()
    for label in rows:
        got, wanted = np.array(rows[label]), np.array(expected[label])
        np.testing.assert_allclose(got, wanted, 0, 0.2, err_msg=label)
        np.testing.assert_allclose(got[:, 1], wanted[:, 1], 0, 0.01, err_msg=label)


def test_every_kind_of_record_is_in_some_file():
    stored = set()
    for path in MODELS:
        with safetensors.safe_open(path, "numpy") as opened:
            stored.update(re.findall(r'"kind": "(\w+)"', opened.metadata()["hogscan"]))
    assert stored == {
        name
        for name, kind in file.kinds().items()
        if kind.__module__.startswith("hogscan.") and not inspect.isabstract(kind)
    }
