import inspect

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import color, feature

import hogscan
from hogscan.compat.skimage import hog

NORMS = ["L1", "L1-sqrt", "L2", "L2-Hys"]


def assert_same(image, **options):
    ours, theirs = hog(image, **options), feature.hog(image, **options)
    if not options.get("visualize"):
        ours, theirs = [ours], [theirs]
    for got, wanted, relative in zip(ours, theirs, (0, 1e-5), strict=False):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), options
        np.testing.assert_allclose(got, wanted, relative, 1e-5, err_msg=str(options))


def drawing(rng, height, width, channels):
    """Few values and straight lines: gradients lie on bins' edges, and channels tie."""
    planes = []
    for _ in range(channels):
        canvas = Image.new("L", (width, height), 30)
        for _ in range(6):
            x, y, reach = (int(n) for n in rng.integers(0, max(height, width), 3))
            shade = int(rng.choice([0, 60, 255]))
            ImageDraw.Draw(canvas).line((x, y, x - reach, y + reach), shade, 2)
            ImageDraw.Draw(canvas).ellipse((x, y, x + reach, y + reach), outline=shade)
        planes.append(np.asarray(canvas))
    return np.dstack(planes)


def random_image(rng, height, width, channels):
    shape = (height, width, channels)
    pixels = [
        lambda: rng.integers(0, 256, shape),
        lambda: rng.integers(0, 4, shape) + 100,
        lambda: drawing(rng, *shape),
        lambda: np.full(shape, 7),
    ][rng.choice(4, p=[0.3, 0.3, 0.35, 0.05])]().astype(np.uint8)
    return [
        lambda: pixels,
        lambda: pixels / 255,
        lambda: (pixels / 255).astype(np.float32),
        lambda: (pixels / 255).astype(np.float16),
        lambda: pixels.astype(np.uint16) * 257,
        lambda: pixels.astype(np.int64) << 55,
        lambda: pixels.astype(">f8") * 1e-7,
        lambda: pixels > 50,
        lambda: ndimage.gaussian_filter(pixels / 255, (1, 1, 0)),
        lambda: 1000 + pixels * 1e-6,
    ][rng.integers(10)]()


@pytest.mark.parametrize("seed", range(4))
def test_random_images_and_settings(simd, seed):
    rng = np.random.default_rng([seed, len(simd)])
    for _ in range(40):
        cell, block = rng.integers(2, 10, 2), rng.integers(1, 4, 2)
        height, width = (int(n) for n in cell * block + rng.integers(0, 30, 2))
        axis = [None, None, -1, 0, 1][rng.integers(5)]
        image = random_image(rng, height, width, 1 if axis is None else rng.integers(1, 6))
        assert_same(
            image[..., 0] if axis is None else np.moveaxis(image, -1, axis),
            orientations=rng.choice([1, 2, 4, 6, 7, 8, 9, 9, 12, 18, 28, 36]),
            pixels_per_cell=tuple(cell),
            cells_per_block=tuple(block),
            block_norm=rng.choice(NORMS),
            visualize=rng.random() < 0.2,
            transform_sqrt=rng.random() < 0.3,
            feature_vector=rng.random() < 0.5,
            channel_axis=axis,
        )


@pytest.mark.parametrize("orientations", [8, 9])
def test_photographs(data, orientations):
    for path in sorted((data / "people/test-scenes").rglob("*.jpg"))[:100:50]:
        rgb = hogscan.load_image(path)[:200, :300]
        for image in (rgb, rgb / 255, (rgb / 255).astype(np.float32)):
            assert_same(image, orientations=orientations, channel_axis=-1)
        assert_same(rgb, orientations=orientations, channel_axis=-1, transform_sqrt=True)
        assert_same(color.rgb2gray(rgb), orientations=orientations, block_norm="L1-sqrt")


@pytest.mark.parametrize("orientations", [3, 9, 14, 180])
def test_ramps_along_every_edge(simd, orientations):
    y, x = np.mgrid[:8, :8]
    for angle in np.linspace(0, 2 * np.pi, min(2 * orientations, 36) + 1):
        assert_same(
            x * np.cos(angle) + y * np.sin(angle), orientations=orientations, cells_per_block=(1, 1)
        )


@pytest.mark.parametrize("scale", [None, 1 / 65535])
@pytest.mark.parametrize("slope", [1, -1])
def test_diagonals_of_every_steepness(slope, scale):
    y, x = np.mgrid[:64, :1024]
    image = np.random.default_rng(0).integers(0, 65536, 1088, np.uint16)[x + slope * y]
    assert_same(image * scale if scale else image, orientations=8, pixels_per_cell=(4, 4))


def test_a_difference_too_small_for_single_precision_still_decides_the_bin():
    image = -1e-60 * np.mgrid[:24, :24][0]
    image[:, 12] = 1
    assert_same(image)


def test_one_pixel_cells_and_single_rows():
    rng = np.random.default_rng(0)
    assert_same(rng.random(20), pixels_per_cell=(1, 4), cells_per_block=(1, 2))
    assert_same(rng.random((9, 1)), pixels_per_cell=(1, 1), cells_per_block=(1, 1))
    assert_same(rng.random((8, 8)), pixels_per_cell=(1, 1), orientations=8, visualize=True)
    assert_same(rng.random((32, 32)), pixels_per_cell=(8.0, 8.0))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("root", [False, True])
def test_nan_spoils_only_the_blocks_that_see_it(simd, root):
    image = np.random.default_rng(0).random((70, 90, 3))
    image[16, 20, 0] = image[60, 87, 2] = -1 if root else np.nan
    assert_same(image, channel_axis=2, transform_sqrt=root)
    assert 0.1 < np.isnan(hog(image, channel_axis=2, transform_sqrt=root)).mean() < 0.5


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("width", [24, 40, 72])
def test_nan_at_one_end_of_a_row_leaves_the_other_end_alone(simd, width):
    for column in (0, 3, width - 1):
        image = np.random.default_rng(0).random((24, width))
        image[12, column] = np.nan
        assert_same(image, cells_per_block=(1, 1))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((32, 32), {"orientations": -1}),
        ((32, 32), {"orientations": 9.0}),
        ((32, 32), {"pixels_per_cell": 8}),
        ((32, 32), {"pixels_per_cell": (0, 8)}),
        ((32, 32), {"pixels_per_cell": (-8, 8)}),
        ((32, 32), {"cells_per_block": (-1, 1)}),
        ((32, 32), {"cells_per_block": (2.0, 2.0)}),
        ((32, 32), {"block_norm": "l2"}),
        ((32, 32), {"channel_axis": 5}),
        ((32, 32), {"channel_axis": 0}),
        ((32, 32, 3), {"channel_axis": (0, 1)}),
        ((32, 32, 3), {}),
        ((23, 32), {}),
        ((32, 9), {"pixels_per_cell": (4, 5), "cells_per_block": (1, 2)}),
    ],
)
def test_errors_are_the_same(shape, options):
    with pytest.raises(Exception) as theirs:
        feature.hog(np.ones(shape), **options)
    with pytest.raises(theirs.type) as ours:
        hog(np.ones(shape), **options)
    if "negative dimensions" not in str(theirs.value):
        assert str(ours.value) == str(theirs.value)


def test_complex_images_are_refused():
    with pytest.raises(ValueError, match="complex"):
        hog(np.ones((32, 32), complex))


def test_the_signature_is_the_same():
    def arguments(function):
        parameters = inspect.signature(function).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    assert arguments(hog) == arguments(feature.hog)


def test_threads_change_no_byte():
    image = np.random.default_rng(0).integers(0, 20, (500, 400)) / 255
    results = set()
    for threads in (1, 3):
        hogscan.set_num_threads(threads)
        results.add(hog(image, orientations=8).tobytes())
    assert len(results) == 1
