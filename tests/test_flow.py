import struct

import numpy as np
import pytest
from PIL import Image

import hogscan
from hogscan.errors import ImageError
from hogscan.flow import draw_flow, optical_flow, optical_flow_and_error, read_flo, write_flo
from reference import flow as reference

METHODS = ["unregularised", "regularised", "blocks"]
each_method = pytest.mark.parametrize("method", METHODS)


def texture(height, width, dx=0.0, dy=0.0, channels=1, seed=0):
    """Waves of all lengths, moved exactly, from 0 to 1."""
    random = np.random.default_rng(seed)
    y, x = np.indices((height, width, 1), np.float32)[:2]
    image = np.full((height, width, channels), 0.5)
    for frequency in np.geomspace(0.04, 1.0, 24):
        angle, phase = random.uniform(0, 2 * np.pi, (2, channels))
        along = (x - dx) * np.cos(angle) + (y - dy) * np.sin(angle)
        image += 0.04 * np.sin(frequency * along + phase)
    return image.clip(0, 1)


def layers(height=96, width=128, channels=1):
    """A square that moves by (3, -1) before a background that moves by (-2, 0)."""
    a, b = (texture(height, width, dx, 0, channels) for dx in (0, -2))
    a[30:70, 40:80] = b[29:69, 43:83] = texture(40, 40, channels=channels, seed=1)
    truth = np.tile([-2.0, 0.0], (height, width, 1))
    truth[30:70, 40:80] = 3, -1
    return a, b, truth


def distance(flow, truth):
    return np.linalg.norm(flow - truth, axis=-1)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("size", [(1, 1), (1, 9), (7, 1), (2, 3), (16, 17), (33, 48), (45, 71)])
def test_the_default_method_matches_the_reference(simd, size, channels):
    a, b = texture(*size, channels=channels), texture(*size, 1.4, -0.7, channels)
    flow, error = optical_flow_and_error(a, b)
    assert flow.dtype == error.dtype == np.float32
    np.testing.assert_allclose(flow, reference.optical_flow(255 * a, 255 * b), atol=1e-3)
    np.testing.assert_allclose(error, reference.fitting_error(255 * a, 255 * b, flow), atol=1e-5)


@each_method
@pytest.mark.parametrize("shift", [(0.25, -0.5), (-9.5, 6.25)])
def test_a_pan_is_recovered(simd, method, shift):
    flow = optical_flow(texture(121, 163), texture(121, 163, *shift), method)
    errors = distance(flow, shift)[16:-16, 16:-16]
    # Without regularisation a few windows settle on a wrong match.
    assert np.median(errors) < 0.07 and (errors < 0.3).mean() > 0.98


def test_regularised_flow_has_no_seams_and_carries_on_where_pixels_leave_the_image():
    flow = optical_flow(texture(300, 90), texture(300, 90, 4.5, -3), "regularised")
    assert distance(flow, (4.5, -3)).mean(axis=1).max() < 0.1


@each_method
def test_layers_keep_their_own_motion(simd, method):
    a, b, truth = layers()
    flow, error = optical_flow_and_error(a, b, method)
    assert np.median(distance(flow, truth)[34:66, 44:76]) < 0.1
    assert np.median(distance(flow, truth)[:, 90:]) < 0.1
    covered = error[34:66, 81:84].mean()
    assert covered > 5 * error[34:66, 100:].mean()


def test_regularised_flow_fills_a_blank_and_ignores_a_change_of_light(simd):
    a, b = texture(96, 128), texture(96, 128, 2, 1)
    a[30:70, 40:80] = b[31:71, 42:82] = 0.5
    assert distance(optical_flow(a, b + 0.02, "regularised"), (2, 1))[40:60, 50:70].max() < 0.2


def test_blocks_are_whole_and_in_quarter_pixels():
    flow = optical_flow(*layers(91, 125)[:2], "blocks")
    assert np.array_equal(flow, flow[::8, ::8].repeat(8, 0).repeat(8, 1)[:91, :125])
    assert not (4 * flow % 1).any()


@each_method
def test_a_repeated_frame_has_no_flow(simd, method):
    image = texture(50, 67, channels=3)
    assert not optical_flow(image, image, method).any()


@each_method
def test_unrelated_images_of_any_size_give_finite_flow(simd, method):
    random = np.random.default_rng(0)
    sizes = [(h, w) for h in (1, 2, 3, 8, 9, 21) for w in (1, 2, 7, 15, 16, 17, 33)]
    for size in [*sizes, (1, 700), (700, 1), (90, 90)]:
        a, b = random.random((2, *size, 3)) > 0.5
        flow, error = optical_flow_and_error(a, b, method)
        assert flow.shape == (*size, 2) and np.isfinite(flow).all()
        assert 0 <= error.min() <= error.max() <= 1.0001


@each_method
def test_results_depend_on_neither_threads_nor_earlier_calls(simd, method):
    a, b, _ = layers(250, 203, 3)
    noise = np.random.default_rng(0).random((2, 250, 207, 3))
    results = set()
    for threads in (1, 2, 5):
        hogscan.set_num_threads(threads)
        results.add(b"".join(part.tobytes() for part in optical_flow_and_error(a, b, method)))
        optical_flow(*noise, method)
    assert len(results) == 1


def test_every_form_of_an_image_gives_the_same_flow(tmp_path):
    a, b = ((255 * image[..., 0]).astype(np.uint8) for image in layers()[:2])
    Image.fromarray(a).save(tmp_path / "a.png")
    for first, second in [
        (tmp_path / "a.png", Image.fromarray(b)),
        (a / 255, b.astype(np.uint16) * 257),
        (np.asfortranarray(a), np.dstack([b] * 3)),
        (np.dstack([a] * 4), np.dstack([b] * 3)),
    ]:
        np.testing.assert_allclose(optical_flow(first, second), optical_flow(a, b), atol=0.01)


@each_method
def test_colour_shows_motion_that_grey_hides(method):
    equally_bright = np.array([0.587, -0.299, 0])
    a, b = (0.5 + (texture(64, 64, dx) - 0.5) * equally_bright for dx in (0, 1))
    assert np.median(distance(optical_flow(a, b, method), (1, 0))) < 0.2


def test_bad_arguments_are_explained():
    image = np.zeros((4, 5), np.uint8)
    wide = np.zeros((1, 70_000), np.uint8)
    for arguments, cause in [
        ((image, image.T), "5×4 and 4×5"),
        ((image[:0], image[:0]), "no pixels"),
        ((wide, wide), "limit"),
        ((image, image, "farneback"), "method must be"),
        ((image, image * np.nan), "NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            optical_flow(*arguments)


@pytest.mark.parametrize(("method", "limit"), [("unregularised", 1.5), ("regularised", 0.38)])
def test_accuracy_on_middlebury(data, method, limit):
    errors = []
    for path in (data / "flow").glob("*/flow10.flo"):
        truth = read_flo(path)
        flow = optical_flow(path.with_name("frame10.png"), path.with_name("frame11.png"), method)
        errors.append(distance(flow, truth)[(np.abs(truth) < 1e9).all(axis=2)].mean())
    assert len(errors) == 4 and np.mean(errors) <= limit


def test_flo_files(tmp_path):
    path = tmp_path / "a.flo"
    write_flo(path, [[[1, 2], [3, np.nan]]])
    whole = struct.pack("<fii4f", 202021.25, 2, 1, 1, 2, 3, 1e10)
    assert path.read_bytes() == whole
    assert read_flo(path).tolist() == [[[1, 2], [3, 1e10]]]
    for content, cause in [(b"", "not a .flo"), (b"x" * 28, "not a .flo"), (whole[:-1], "2×1")]:
        path.write_bytes(content)
        with pytest.raises(ImageError, match=f"a.flo.*{cause}"):
            read_flo(path)
    with pytest.raises(ValueError, match="H×W×2"):
        write_flo(path, np.zeros((2, 5, 5)))


def test_the_colour_wheel():
    flow = [[[0, 0], [2, 0], [2, -0.0], [1, 0], [-2, 0], [0, 2], [1e10, 0], [np.nan, 0]]]
    white, right, also_right, half, left, down, *unknown = draw_flow(flow)[0].tolist()
    assert (white, right, half) == ([255, 255, 255], [255, 0, 0], [255, 128, 128])
    assert (also_right, left, down) == (right, [0, 209, 255], [255, 230, 0])
    assert unknown == [[0, 0, 0]] * 2
    assert draw_flow(flow, max_length=1)[0, 1].tolist() == [191, 0, 0]
    assert (draw_flow(np.zeros((2, 2, 2))) == 255).all()
