"""What users count on in `person` and `person-fast`, on photographs that neither learned from."""

import numpy as np
import pytest
from PIL import Image

import hogscan
from hogscan import pretrained
from hogscan.boxes import centres, from_centres, iou, sizes, with_aspect_ratio

pytestmark = pytest.mark.parametrize("name", ["person", "person-fast"])


@pytest.fixture(scope="module")
def scenes(data):
    return hogscan.load_dataset(data / "people/test-scenes/annotations.json")


def found_share(name, images_and_boxes):
    detector = hogscan.Detector.pretrained(name)
    overlaps = [
        iou(with_aspect_ratio(boxes, 0.41), detector.detect(image).xyxy).max(axis=1, initial=0)
        for image, boxes in images_and_boxes
    ]
    return np.mean(np.concatenate(overlaps) >= 0.5)


def test_the_file_is_small_and_names_its_data(name):
    assert pretrained.path_of(name).stat().st_size < 2e6
    assert "INRIA" in hogscan.Detector.pretrained(name).models[0].about


def test_blank_images_show_nobody(name):
    detector = hogscan.Detector.pretrained(name)
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    for image in (noise, np.zeros((300, 400)), np.ones((300, 400, 3)), noise[:1, :1], noise[:, :9]):
        assert len(detector.detect(image)) == 0


def test_it_meets_its_miss_rate_and_draws_a_whole_curve(name, scenes):
    report = hogscan.evaluate(hogscan.Detector.pretrained(name), scenes)
    assert report.log_average_miss_rate <= {"person": 0.229, "person-fast": 0.4}[name]
    assert report["person"].false_positives_per_image[-1] > 1


def test_grey_is_the_same_in_one_channel_or_three(name, scenes):
    detector = hogscan.Detector.pretrained(name)
    grey = Image.fromarray(scenes[0].load()).convert("L")
    one, three = detector.detect(grey), detector.detect(grey.convert("RGB"))
    assert len(one) > 0
    np.testing.assert_allclose(one.scores, three.scores, atol=1e-3)


def test_people_who_fill_the_frame_are_found(name, scenes):
    def tight(sample):
        box = sample.xyxy[:1]
        frame = from_centres(centres(box), sizes(box)[:, 1:] * (0.5, 1.0))[0].round().clip(0)
        left, top, right, bottom = frame.astype(int)
        return sample.load()[top:bottom, left:right], box - (left, top, left, top)

    assert found_share(name, map(tight, scenes[::5])) > 0.6


def test_a_crowd_is_not_cut_short(name, data):
    people = sorted((data / "people/test-windows").iterdir())[::7][:72]
    tiles = np.array([hogscan.load_image(path)[3:-3, 3:-3, :3] for path in people])
    crowd = np.vstack([np.hstack(row) for row in tiles.reshape(6, 12, 128, 64, 3)])
    middles = (np.indices((12, 6)).reshape(2, -1).T + 0.5) * (64, 128)
    boxes = from_centres(middles, np.tile([40, 96], (72, 1)))
    assert found_share(name, [(crowd, boxes)]) > 0.7
