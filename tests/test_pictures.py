import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import hogscan
from hogscan import FHOG, HOG, Dataset, Detections, Detector, draw
from hogscan.cli import main
from hogscan.descriptors import CHOG, R2HOG, CentreSurroundHOG, Haar
from hogscan.draw.layout import GREEN, RED
from test_variants import DEFAULTS, name


def grey(picture):
    return np.asarray(picture.convert("L"), float)


def where(picture, colour):
    """The x and y of each pixel of that colour."""
    return np.argwhere((np.asarray(picture) == colour).all(axis=2))[:, ::-1]


def square(x=60, y=20, size=(160, 96)):
    image = np.zeros(size[::-1], np.uint8)
    image[y : y + 24, x : x + 24] = 255
    return image


def square_finder():
    weights = HOG()(square(8, 8, (40, 40)))
    return Detector.from_linear(weights / 4, window=40, bias=-2, margin=8, label="box")


@pytest.mark.parametrize("degrees", [10, 50, 90, 130])
@pytest.mark.parametrize(
    "descriptor", [HOG(), FHOG(interpolate=True), CHOG(), R2HOG(), CentreSurroundHOG()], ids=name
)
def test_glyphs_lie_along_their_edges(descriptor, degrees):
    y, x = np.mgrid[:64, :64]
    stripes = (
        0.5 + np.sin((x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))) / 3) / 2
    )
    dy, dx = np.gradient(grey(draw.draw_features(stripes, descriptor, zoom=8)))
    turn = np.angle(((dx + 1j * dy) ** 2).sum() / np.exp(2j * np.radians(degrees)), deg=True) / 2
    assert abs(turn) < 8


@pytest.mark.parametrize(
    "descriptor",
    [HOG(), FHOG(), HOG(cell=(6, 4), block=3), HOG(block_stride=1), *DEFAULTS],
    ids=name,
)
def test_glyphs_lie_where_the_image_has_edges(descriptor):
    picture = draw.draw_features(square(60, 36), descriptor, zoom=3)
    assert picture.size == (480, 288)
    light = grey(picture)
    centre = [np.average(place, weights=light) / 3 for place in np.mgrid[:288, :480] + 0.5]
    np.testing.assert_allclose(centre, (48, 72), atol=3)


def test_features_of_flat_thin_and_large_images():
    assert not grey(draw.draw_features(np.zeros((16, 16)))).any()
    assert draw.draw_features(np.zeros((17, 3000), np.uint8), Haar(block=1)).size == (3000, 17)
    assert (grey(draw.draw_features(np.ones((32, 32)), backdrop=0.4)) == 102).all()
    with pytest.raises(ValueError, match="smaller than one"):
        draw.draw_features(np.zeros((5, 40)))
    with pytest.raises(ValueError, match="zoom of 64"):
        draw.draw_features(np.zeros((300, 300)), zoom=64)


def test_weights_are_drawn_apart_by_sign_for_every_component():
    weights = np.zeros((7, 7, 36))
    weights[1], weights[5] = 1, -1
    one = Detector.from_linear(weights, window=64, label="a\nlong label " * 30)
    picture = draw.draw_weights(one)
    (left, top), (right, bottom) = where(picture, GREEN)[[0, -1]]
    white = np.asarray(picture)[top:bottom, left:right].min(axis=2) > 128
    (upper, lower) = (np.array_split(half, 2, axis=1) for half in np.array_split(white, 2))
    assert upper[0].any() and lower[1].any() and not upper[1].any() and not lower[0].any()
    three = draw.draw_weights(Detector.combine([one] * 3))
    assert len(where(three, GREEN)) == 3 * len(where(picture, GREEN))


@pytest.mark.parametrize("scale", [None, 1.0])
def test_the_score_map_peaks_on_the_object(scale):
    picture = draw.draw_score_map(square_finder(), square(), scale)
    window = where(picture, GREEN)
    top, left = np.argwhere(np.asarray(picture).max(axis=2) == 0)[0]
    np.testing.assert_allclose((window.mean(axis=0) - (left, top)) / 3, (72, 32), atol=1.5)
    heat = np.asarray(picture)[top:, left + 488 :].sum(axis=2)
    np.testing.assert_allclose(np.argwhere(heat == 765).mean(axis=0) / 3, (32, 72), atol=1.5)


def test_a_score_map_needs_room_for_a_window():
    with pytest.raises(ValueError, match="no window fits"):
        draw.draw_score_map(square_finder(), square(), scale=50)


def test_the_error_sheet_shows_each_mistake():
    data = Dataset.from_arrays([square()] * 2, [[(60, 20, 84, 44)]] * 2)
    right, wrong = Detections([(60, 20, 84, 44)], [0.9]), Detections([(-9, 70, 15, 94)], [0.8])
    perfect = draw.draw_errors(hogscan.evaluate([right, right], data))
    assert not len(where(perfect, RED))
    sheet = draw.draw_errors(hogscan.evaluate([right, wrong], data))
    miss, alarm = np.array_split(where(sheet, RED), 2)
    assert sheet.getpixel(miss.mean(axis=0).astype(int).tolist()) == (255, 255, 255)
    assert sheet.getpixel(alarm.mean(axis=0).astype(int).tolist()) == (0, 0, 0)


@pytest.fixture
def hogscan_(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(square()).save("a.PNG")
    square_finder().save("box.hogscan")
    coco = {
        "images": [{"id": 1, "file_name": "a.PNG", "width": 160, "height": 96}],
        "categories": [{"id": 1, "name": "box"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [60, 20, 24, 24]}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(coco))
    return lambda line: CliRunner().invoke(main, line.split())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("a.PNG", lambda: draw.draw_features(square())),
        ("a.PNG --descriptor CHOG --zoom 2", lambda: draw.draw_features(square(), CHOG(), zoom=2)),
        ("box.hogscan", lambda: draw.draw_weights(square_finder())),
        ("person-dalal", lambda: draw.draw_weights(Detector.pretrained("person-dalal"))),
        (
            "a.PNG --model box.hogscan --stride 4",
            lambda: draw.draw_score_map(square_finder(), square(), stride=4),
        ),
    ],
)
def test_show(hogscan_, arguments, expected):
    assert hogscan_(f"show {arguments} --out out.png").exit_code == 0
    assert np.array_equal(hogscan.load_image("out.png"), expected())


def test_evaluate_scores_a_model_and_its_saved_results_alike(hogscan_):
    live = hogscan_("evaluate labels.json --model box.hogscan --plot p.svg --errors e.png")
    assert hogscan_("detect a.PNG --model box.hogscan --threshold 0 --out r.jsonl").exit_code == 0
    saved = hogscan_("evaluate labels.json --detections r.jsonl")
    for result in (live, saved):
        assert result.exit_code == 0
        assert result.stdout.splitlines()[-1].split()[:3] == ["box", "1", "100.0%"]
    assert hogscan.load_image("e.png").size
    with open("p.svg") as plot:  # noqa: PTH123
        assert "<svg" in plot.read()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("show a.PNG --out ./a.PNG", "would replace"),
        ("show a.PNG --out out", "must end in"),
        ("show a.PNG --out no/out.png", "no: No such file"),
        ("show b.png --out out.png", "b.png"),
        ("show labels.json --out out.png", "not a hogscan model"),
        ("show a.PNG --scale 2 --out out.png", "--scale does not apply"),
        ("show a.PNG --model box.hogscan --component 1 --out out.png", "component"),
        ("evaluate labels.json --model box.hogscan --errors a.PNG", "would replace"),
        ("evaluate labels.json --model box.hogscan --plot p.txt", "must end in"),
        ("evaluate labels.json --model box.hogscan --label car", "box"),
        ("evaluate labels.json --model person --detections r.jsonl", "does not apply"),
        ("evaluate labels.json --detections r.jsonl", "r.jsonl"),
        ("evaluate none.json", "none.json"),
    ],
)
def test_a_bad_command_names_its_cause_and_changes_nothing(hogscan_, tmp_path, line, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = hogscan_(line)
    assert result.exit_code == 2 and cause in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
