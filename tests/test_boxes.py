import dataclasses
import pickle

import numpy as np
import pytest

from hogscan import boxes
from hogscan.boxes import Detections

FOUND = Detections([[0, 0, 2, 4], [1, 1, 5, 9]], [0.2, 0.9], ["a", "<b>"], image_size=(9, 9))


def test_overlaps():
    a, b = boxes.as_boxes([[0, 0, 2, 2], [5, 5, 5, 5]]), boxes.as_boxes([1, 0, 4, 2])
    assert boxes.intersections(a, b).tolist() == [[2], [0]]
    assert boxes.iou(a, b).tolist() == [[0.25], [0]]
    assert boxes.covered(a, b).tolist() == [[0.5], [0]]
    assert boxes.iou(a, boxes.as_boxes([])).shape == (2, 0)
    assert boxes.with_aspect_ratio(b, 0.5).tolist() == [[2, 0, 3, 2]]


def test_rows_are_sorted_and_selected_together():
    assert FOUND.labels.tolist() == ["<b>", "a"]
    assert FOUND[-1] == FOUND[FOUND.scores < 0.5] == FOUND[1:] == FOUND[[1]] != FOUND[0]
    assert FOUND[1].xyxy.tolist() == [[0, 0, 2, 4]]
    assert len(FOUND[[]]) == len(Detections()) == len(Detections.concatenate([])) == 0
    assert Detections.concatenate([FOUND[1], FOUND[0]]) == Detections.concatenate(FOUND) == FOUND


def test_it_is_a_frozen_value():
    assert pickle.loads(pickle.dumps(FOUND)) == FOUND != dataclasses.replace(FOUND, frame=3)
    with pytest.raises(dataclasses.FrozenInstanceError):
        FOUND.frame = 1


def test_missing_parts_are_nan():
    joined = Detections.concatenate([FOUND, Detections([[0, 0, 1, 1]], [0.5], parts=[[[1] * 4]])])
    assert np.isnan(joined.parts[:, 0, 0]).tolist() == [True, False, True]
    assert joined == joined[:]


@pytest.mark.parametrize(
    "rows", [([[0, 0, 1]], [1]), ([[0, 0, 1, 1]], [1, 2]), ([[0, 0, 1, np.nan]], [1])]
)
def test_bad_rows_are_refused(rows):
    with pytest.raises(ValueError, match="boxes"):
        Detections(*rows)


def test_conversions():
    record = {"image_id": 7, "category_id": 2, "bbox": [1, 1, 4, 8], "score": 0.9}
    assert FOUND.to_coco(7, {"a": 1, "<b>": 2})[0] == record
    assert "&lt;b&gt;" in FOUND._repr_html_() and "<b>" not in FOUND._repr_html_()
    pytest.importorskip("supervision")
    converted = FOUND.to_supervision(["a", "<b>"])
    assert (converted.class_id.tolist(), converted.confidence.tolist()) == ([1, 0], [0.9, 0.2])
    assert len(Detections().to_supervision()) == 0
