import io
import pickle
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

from hogscan import HogscanError, load_dataset, read_video
from hogscan.errors import ImageError
from hogscan.images import find_images, image_size, load_image, to_rgb8, turned

RGB = np.random.default_rng(0).integers(0, 256, (13, 21, 3), np.uint8)
GREY = RGB[..., 0].copy()
DEEP = GREY * np.uint16(256) + RGB[..., 1]


@pytest.mark.parametrize("array", [RGB, RGB[::-1, ::2, ::-1], GREY, DEEP, RGB / 255, RGB[:0] / 255])
def test_a_usable_array_is_not_copied(array):
    assert load_image(array) is array


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (GREY > 99, (GREY > 99) * np.uint8(255)),
        (RGB.astype(int), RGB),
        (DEEP.astype(">u2"), DEEP),
        (np.full((2, 2), 0.5, np.float16), np.full((2, 2), 0.5, np.float32)),
        (np.frombuffer(bytes(33), np.float64, offset=1).reshape(2, 2), np.zeros((2, 2))),
    ],
)
def test_other_arrays_are_converted(array, expected):
    pixels = load_image(array)
    np.testing.assert_array_equal(pixels, expected, strict=True)
    assert pixels.flags.aligned


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (RGB.astype(float), "0 to 1"),
        (np.full((4, 4), np.nan), "NaN"),
        (np.full((4, 4), -np.inf), "infinity"),
        (RGB.transpose(2, 0, 1), "channels last"),
        (np.zeros(5), r"\(5,\)"),
        (DEEP.astype(np.int32), "which value is white"),
        (GREY.astype(complex), "complex"),
        (np.broadcast_to(np.float32(0), (20_000, 20_000)), "limit"),
    ],
)
def test_bad_arrays_are_refused(array, cause):
    with pytest.raises(ImageError, match=cause):
        load_image(array)


def test_any_range_accepts_only_finite_floats():
    assert load_image(RGB * 4.0, any_range=True).max() == 1020
    with pytest.raises(ImageError):
        load_image(RGB * 1e300, any_range=True)
    with pytest.raises(TypeError, match="NoneType"):
        load_image(None)


@pytest.mark.parametrize(
    ("suffix", "array"),
    [(suffix, RGB) for suffix in ("PNG", "tif", "bmp", "ppm", "webp")]
    + [(suffix, array) for suffix in ("png", "tiff", "pgm") for array in (GREY, DEEP)],
)
def test_lossless_files_give_their_pixels(tmp_path, suffix, array):
    path = tmp_path / f"größe 写真.{suffix}"
    Image.fromarray(array).save(path, lossless=True)
    np.testing.assert_array_equal(load_image(path), array, strict=True)
    assert load_image(path).flags.writeable


@pytest.mark.parametrize(
    ("mode", "suffix", "shown"),
    [
        *[(mode, "jpg", "RGB") for mode in ("RGB", "CMYK")],
        *[(mode, "png", "RGB") for mode in ("P", "RGBA")],
        *[(mode, "png", "L") for mode in ("1", "LA")],
        ("L", "jpg", "L"),
    ],
)
def test_modes_give_grey_or_rgb(tmp_path, mode, suffix, shown):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(RGB).convert(mode).save(path, progressive=True)
    with Image.open(path) as picture:
        expected = np.asarray(picture.convert(shown))
        np.testing.assert_array_equal(load_image(picture), expected, strict=True)
    np.testing.assert_array_equal(load_image(str(path)), expected, strict=True)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation_is_applied_once(tmp_path, suffix, orientation):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(path, exif=exif)
    with Image.open(io.BytesIO(path.read_bytes())) as picture:
        upright = ImageOps.exif_transpose(picture)
    with Image.open(path) as picture:
        for image in (path, picture, upright):
            np.testing.assert_array_equal(load_image(image), np.asarray(upright))
    assert image_size(path) == upright.size == ((13, 21) if 5 <= orientation <= 8 else (21, 13))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_turning_spans_stripes_and_gives_plain_rows(dtype, channels):
    pixels = np.random.default_rng(0).integers(0, 256, (600, 5, *channels)).astype(dtype)
    np.testing.assert_array_equal(turned(pixels, True, 1, -1), np.rot90(pixels, -1), strict=True)
    assert turned(pixels, True, -1, 1).flags.c_contiguous


@pytest.mark.parametrize(
    "read", [load_image, image_size, find_images, load_dataset, lambda p: next(read_video(p))]
)
def test_a_missing_file_is_also_pythons_own_error(tmp_path, read):
    with pytest.raises(FileNotFoundError, match="absent") as caught:
        read(tmp_path / "absent")
    assert isinstance(caught.value, HogscanError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    path = tmp_path / "huge.jpg"
    Image.fromarray(RGB).save(path)
    small = path.read_bytes()
    path.write_bytes(small.replace(struct.pack(">HH", 13, 21), struct.pack(">HH", 12240, 16320)))
    limit = Image.MAX_IMAGE_PIXELS
    assert image_size(path) == (16320, 12240)
    assert limit == Image.MAX_IMAGE_PIXELS
    # Past twice our limit, Pillow speaks first.
    for side, cause in [(16000, "16000×16000 is over the limit"), (60000, ".*3600000000 pixels")]:
        path.write_bytes(small.replace(struct.pack(">HH", 13, 21), struct.pack(">HH", side, side)))
        with pytest.raises(ImageError, match=rf"huge\.jpg: {cause}"):
            load_image(path)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp"])
def test_broken_files_are_named(tmp_path, suffix):
    path = tmp_path / f"broken.{suffix}"
    with pytest.raises(ImageError, match=r"broken.*No such file"):
        load_image(path)
    Image.fromarray(RGB).save(path)
    whole = path.read_bytes()
    for length in (0, 5, len(whole) // 2, len(whole) - 60):
        path.write_bytes(whole[:length])
        with pytest.raises(ImageError, match=f"broken.{suffix}: ."):
            load_image(path)


def test_find_images(tmp_path):
    wanted = ["a2.JPG", "A10.png", "b/1.webp", "c.tiff"]
    for name in [*wanted, "._a2.JPG", ".cache/x.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / name for name in wanted]
    with pytest.raises(ImageError, match="absent"):
        find_images(tmp_path / "absent")


def test_to_rgb8():
    for pixels in (RGB, RGB / 255, RGB * np.uint16(257), np.dstack([RGB, GREY])):
        np.testing.assert_array_equal(to_rgb8(pixels), RGB, strict=True)
    np.testing.assert_array_equal(to_rgb8(GREY), np.dstack([GREY] * 3))
    assert not np.shares_memory(to_rgb8(RGB), RGB)
