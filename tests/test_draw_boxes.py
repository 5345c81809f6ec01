import numpy as np

from hogscan.boxes import Detections
from hogscan.draw import draw_boxes


def test_the_outline_lies_just_inside_the_box_and_the_score_above_it():
    image = np.zeros((100, 120), np.uint8)
    drawn = draw_boxes(image, Detections([[30, 40, 90, 80]], [0.5])).any(axis=2)
    expected = np.zeros((100, 120), bool)
    expected[40:80, 30:90] = True
    expected[42:78, 32:88] = False
    np.testing.assert_array_equal(drawn[40:], expected[40:])
    assert drawn[25:40, 30:50].mean() > 0.5 and not image.any()


def test_boxes_beyond_the_picture_and_tiny_pictures():
    found = Detections([[-50, -50, 500, 500], [900, 900, 990, 990]], [0.9, 0.8])
    assert draw_boxes(np.zeros((60, 80, 3)), found)[-1].any(axis=1).all()
    assert draw_boxes(np.zeros((1, 1), np.uint16), found).shape == (1, 1, 3)
    assert not draw_boxes(np.zeros((60, 80)), found[1]).any()


def test_a_label_keeps_its_colour_when_others_are_absent():
    def colour(label):
        found = Detections([[10, 30, 70, 58]], [0.9], label)
        return draw_boxes(np.zeros((60, 80)), found, ("car", "person"))[57, 40].tolist()

    assert colour("car") != colour("person")
