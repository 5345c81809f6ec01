import pickle

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import hogscan
from hogscan import FHOG, HOG
from reference import hog as reference


def picture(seed, height, width, channels=3):
    """Blotches with a flat patch: edges of every strength and direction."""
    noise = np.random.default_rng(seed).normal(size=(height, width, channels))
    image = (128 + 250 * ndimage.gaussian_filter(noise, (1.2, 1.2, 0))).clip(0, 255)
    image[: height // 3, : width // 3] = 200
    return image.astype(np.uint8)


def random_hog(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    return HOG(
        cell=tuple(rng.integers(1, 10, 2)),
        block=tuple(rng.integers(1, 5, 2)),
        block_stride=pick(None, tuple(rng.integers(1, 14, 2))),
        gaussian=pick(None, 0.25, 0.5),
        colour=pick("rgb", "grey", "lab"),
        gamma=pick("none", "sqrt", "log"),
        mask=pick(*reference.MASKS),
        smoothing=pick(0, 0, 0.7, 2),
        bins=pick(1, 2, 3, 6, 9, 18, 25),
        signed=pick(False, True),
        vote=pick("magnitude", "square", "clipped"),
        norm=pick("L2-Hys", "L2", "L1", "L1-sqrt", "none"),
    )


@pytest.mark.parametrize("seed", range(40))
def test_hog_agrees_with_the_thesis_for_random_settings(simd, seed):
    rng = np.random.default_rng(seed)
    descriptor = random_hog(rng)
    image = picture(seed, *rng.integers(37, 100, 2), rng.choice([1, 3]))
    np.testing.assert_allclose(descriptor(image), reference.hog(image, descriptor), 1e-4, 1e-3)


@pytest.mark.parametrize("vote", ["sqrt", "binary"])
@pytest.mark.parametrize("mask", reference.MASKS)
def test_votes_that_magnify_faint_gradients(simd, vote, mask):
    image, descriptor = picture(1, 40, 56), HOG(vote=vote, mask=mask, edge=0.1003)
    np.testing.assert_allclose(descriptor(image), reference.hog(image, descriptor), 0, 1e-3)


@pytest.mark.parametrize("descriptor", [HOG(), HOG(gamma="sqrt", norm="L1-sqrt", signed=True)])
def test_hog_agrees_with_the_thesis_on_a_photograph(simd, data, descriptor):
    image = hogscan.load_image(data / "backgrounds/train/bsds-100039.jpg")[:200, :280]
    np.testing.assert_allclose(descriptor(image), reference.hog(image, descriptor), 0, 1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_fhog_agrees_with_the_paper(simd, seed):
    rng = np.random.default_rng(seed)
    cell = (8, 8) if seed < 2 else tuple(rng.integers(2, 11, 2))
    descriptor = FHOG(cell=cell, bins=[9, 6][seed // 6], interpolate=seed % 2)
    image = picture(seed, *rng.integers(11, 130, 2), rng.choice([1, 3]))
    np.testing.assert_allclose(descriptor(image), reference.fhog(image, descriptor), 0, 1e-3)


def test_default_shapes():
    window = picture(0, 128, 64)
    assert HOG()(window).shape == HOG().shape((64, 128)) == (15, 7, 36)
    assert FHOG()(window).shape == (16, 8, 31)
    assert HOG()(window).dtype == np.float32


@pytest.mark.parametrize("degrees", range(10, 360, 20))
def test_a_ramp_votes_for_its_own_direction(simd, degrees):
    y, x = np.mgrid[:48, :48]
    ramp = 0.5 + (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))) / 200
    for bins, signed in [(9, False), (18, True)]:
        cells = HOG(bins=bins, signed=signed, norm="L1", epsilon=1e-6)(ramp)[2, 2].reshape(4, bins)
        assert cells[:, degrees // 20 % bins].sum() > 0.99


def test_a_mirrored_image_has_mirrored_features(simd):
    image = picture(2, 64, 48, 1)
    cells = HOG()(image).reshape(7, 5, 2, 2, 9)
    mirrored = HOG()(image[:, ::-1]).reshape(7, 5, 2, 2, 9)
    np.testing.assert_allclose(mirrored, cells[:, ::-1, :, ::-1, ::-1], 0, 1e-4)


def test_a_flat_image_has_no_features(simd):
    for descriptor in (HOG(), FHOG(), HOG(colour="lab", gamma="log", norm="L1-sqrt")):
        assert not descriptor(np.full((32, 32, 3), (9, 99, 199), np.uint8)).any()


@pytest.mark.parametrize(
    "disguise",
    [
        lambda rgb: np.ascontiguousarray(rgb[..., ::-1])[..., ::-1],
        lambda rgb: np.ascontiguousarray(rgb[::-1, ::-1])[::-1, ::-1],
        lambda rgb: rgb.repeat(2, axis=1)[:, ::2],
        lambda rgb: np.dstack([rgb, rgb[..., 0]]),
        np.asfortranarray,
        lambda rgb: rgb.astype(np.uint16) * 257,
        lambda rgb: rgb / 255,
        lambda rgb: rgb / np.float32(255),
        Image.fromarray,
    ],
)
def test_any_form_of_an_image_gives_the_same_bytes(disguise):
    rgb = picture(3, 41, 53)
    assert np.array_equal(HOG()(disguise(rgb)), HOG()(rgb))


@pytest.mark.parametrize("descriptor", [HOG(), FHOG(), HOG(block=1), HOG(block=3, cell=6)])
def test_thread_count_changes_no_byte(descriptor):
    image, results = picture(4, 700, 500, 1), set()
    for threads in (1, 2, 5):
        hogscan.set_num_threads(threads)
        results.add(descriptor(image).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("descriptor", [HOG(), FHOG()])
@pytest.mark.parametrize("shape", [(28, 28), (40, 24, 3)])
def test_a_batch_equals_a_loop(descriptor, shape):
    stack = np.random.default_rng(0).integers(0, 256, (9, *shape), np.uint8)
    expected = np.array([descriptor(image) for image in stack])
    for batch in (stack, list(stack), stack / 255, iter(stack), stack.astype(int)):
        assert np.array_equal(descriptor.batch(batch), expected)
    assert descriptor.batch(stack[:0]).shape == (0, *expected.shape[1:])
    assert len(descriptor.batch([])) == 0


@pytest.mark.parametrize("descriptor", [HOG(), FHOG(cell=5), HOG(smoothing=2, colour="lab")])
def test_small_windows_described_side_by_side_do_not_see_each_other(simd, descriptor):
    images = [picture(seed, 24, 27, 1 + seed % 3 // 2 * 2) for seed in range(31)]
    assert np.array_equal(descriptor.batch(images), [descriptor(image) for image in images])
    points = np.random.default_rng(0).integers(-5, 30, (20, 2))
    alone = [descriptor.at(images[2], [point], 20)[0] for point in points]
    assert np.array_equal(descriptor.at(images[2], points, 20), alone)


@pytest.mark.parametrize(
    "descriptor", [HOG(), HOG(cell=3, block=3), FHOG(), FHOG(interpolate=True)]
)
def test_a_block_is_the_same_bytes_in_a_band_of_any_width(simd, descriptor):
    image = picture(5, 48, 320)
    whole, (width, _), (step, _) = descriptor(image), descriptor.block_size, descriptor.grid_stride
    for blocks in range(1, 36):
        size = (width + (blocks - 1) * step, 48)
        (part,) = descriptor.at(image, [np.divide(size, 2)], size)
        assert np.array_equal(part, whole[:, :blocks]), blocks


def test_wide_tiles_that_overlap_by_thousands_of_rows_are_refused():
    with pytest.raises(ValueError, match="longer block stride"):
        HOG(cell=128, block=16, bins=4, block_stride=(2048, 1)).shape(2048)


def test_a_batch_of_two_sizes_names_the_odd_image():
    with pytest.raises(ValueError, match="image 1 is 32×40, not 32×32"):
        HOG().batch([np.zeros((32, 32)), np.zeros((40, 32))])


def test_key_points_and_windows_equal_parts_of_the_dense_grid(simd):
    image = picture(5, 96, 120)
    dense = HOG()(image)
    assert np.array_equal(HOG().at(image, [(24, 40)])[0], dense[4:5, 2:3])
    assert np.array_equal(HOG().at(image, [(32, 40)], (32, 48))[0], dense[2:7, 2:5])
    assert np.array_equal(HOG().windows(image, [(16, 16, 48, 64)], (32, 48))[0], dense[2:7, 2:5])
    mirrored = HOG().windows(image, [(120, 0, 0, 96)], (120, 96))[0]
    assert np.array_equal(mirrored, HOG()(image[:, ::-1]))


def test_windows_off_the_image_see_its_replicated_edge():
    image = picture(6, 30, 30)
    padded = HOG()(np.pad(image, [(48, 48), (48, 48), (0, 0)], "edge"))
    for x, y in [(8, 8), (-40, 16), (64, -32), (56, 56)]:
        expected = padded[(y + 40) // 8, (x + 40) // 8]
        assert np.array_equal(HOG().at(image, [(x, y)]).ravel(), expected)
        assert np.array_equal(
            HOG().windows(image, [x - 8, y - 8, x + 8, y + 8], 16).ravel(), expected
        )


@pytest.mark.parametrize("scale", [0.4, 1.3, 1.99, 2.0, 3.1, 5.0])
def test_windows_are_bilinear_samples_of_an_octave(simd, scale):
    image = picture(7, 256, 256, 1)[..., 0]
    shrink = 2 ** max(0, int(np.log2(scale)))
    octave = image.reshape(256 // shrink, shrink, -1, shrink).mean((1, 3)) / 255
    y, x = (20.3 + (np.mgrid[-8:48, -8:40] + 0.5) * scale) / shrink - 0.5
    level = ndimage.map_coordinates(octave, [y, x], order=1, mode="nearest")
    found = HOG().windows(image, [20.3, 20.3, 20.3 + 32 * scale, 20.3 + 40 * scale], (32, 40))
    np.testing.assert_allclose(found[0], HOG()(level)[1:-1, 1:-1], 0, 1e-3)


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (15, 200), (200, 9, 3)])
def test_an_image_smaller_than_a_block_is_refused_with_both_sizes(shape):
    with pytest.raises(ValueError, match=f"{shape[1]}×{shape[0]} image .* 16×16"):
        HOG()(np.zeros(shape, np.uint8))


@pytest.mark.parametrize(
    "setting",
    [
        {"cell": 0},
        {"cell": 2.5},
        {"block": (1, 2, 3)},
        {"bins": 0},
        {"norm": "L3"},
        {"epsilon": 0},
        {"smoothing": np.nan},
        {"colour": "hsv"},
        {"block_stride": -1},
        {"signed": "yes"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        HOG(**setting)


def test_descriptors_are_values():
    descriptor = HOG(colour="Gray", norm="l2-hys", gamma=None, cell=[8, 8])
    descriptor(picture(0, 16, 16))
    assert pickle.loads(pickle.dumps(descriptor)) == descriptor == HOG(colour="grey")
    assert len({descriptor, HOG(colour="grey"), HOG()}) == 2
