"""Images as users have them, turned into the arrays that the core reads."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin, UnidentifiedImageError

from hogscan.errors import ImageError, ImageNotFoundError
from hogscan.files import PathLike, walk

Pixels: TypeAlias = NDArray[Any]
"""H×W or H×W×C (1, 3 or 4) of uint8, uint16, float32 or float64, aligned, with any strides."""
ImageLike: TypeAlias = PathLike | Image.Image | NDArray[Any]

MAX_PIXELS = 250_000_000
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".pgm", ".ppm"),
    *(".pbm", ".pnm", ".jpe", ".jfif", ".gif", ".avif", ".jp2"),
)

_PILLOW_LIMIT = threading.Lock()
_UINT8 = np.dtype(np.uint8)
_CHANNELS = (1, 3, 4)
_LARGEST_FLOAT = 1e12  # Sums of squared gradients must stay finite in float32.
_ORIENTATION_TAG = 0x0112
# For each EXIF orientation: whether to swap the axes, then the steps along rows and columns.
_TURNS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_STRIPE = 256
"""The columns that are turned at a time, so that the rows that they come from stay in cache."""


def load_image(image: ImageLike, *, any_range: bool = False) -> Pixels:
    """The upright pixels of a file, a PIL image or an array. A usable array is not copied.

    uint8 runs to 255, uint16 to 65535 and floats to 1. Floats that show another range are
    refused, unless `any_range`. A file gives H×W for grey or H×W×3, and not always contiguous.
    """
    if type(image) is np.ndarray:
        return _checked(image, any_range)
    if isinstance(image, str | os.PathLike):
        with _opened(image) as picture:
            orientation = _orientation(picture)
            return _checked(_upright(_decode(picture), orientation), any_range)
    if isinstance(image, Image.Image):
        with _blaming(getattr(image, "filename", "") or "the PIL image"):
            orientation = _orientation(image)
            return _checked(_upright(_export(image), orientation), any_range)
    if not hasattr(image, "__array__"):
        raise TypeError(f"an image is a path, a PIL image or an array, not {type(image).__name__}")
    return _checked(np.asarray(image), any_range)


def is_one_image(value: object) -> bool:
    """Whether `value` is a single picture, which a loop would take for a stack of its rows."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.ndim < 3 or (value.ndim == 3 and value.shape[2] in _CHANNELS)
    return isinstance(value, Image.Image)


def image_size(path: PathLike) -> tuple[int, int]:
    """The upright width and height of an image file, from its header."""
    return image_header(path)[0]


def image_header(path: PathLike) -> tuple[tuple[int, int], int]:
    """The upright width and height of an image file, and its EXIF orientation (1 to 8)."""
    with _opened(path) as picture:
        orientation, (width, height) = _orientation(picture), picture.size
    return ((height, width) if orientation > 4 else (width, height)), orientation


def upright_boxes(
    boxes: NDArray[np.float64], orientation: int, size: tuple[int, int]
) -> NDArray[np.float64]:
    """Turns boxes on the pixels as they are stored to the upright image, which has `size`."""
    swap, row_step, column_step = _TURNS[orientation]
    turned = boxes[:, [1, 0, 3, 2]] if swap else boxes.copy()
    for axis, step in enumerate((column_step, row_step)):
        if step < 0:
            turned[:, axis::2] = size[axis] - turned[:, axis::2][:, ::-1]
    return turned


def find_images(folder: PathLike) -> list[Path]:
    """The image files in and below `folder`, in natural order. Hidden ones are left out."""
    with _blaming(folder):
        return list(map(Path, walk(os.fspath(folder), IMAGE_SUFFIXES)))


def turned(pixels: Pixels, swap: bool, row_step: int, column_step: int) -> Pixels:
    """Swaps the axes, then steps along each by 1 or −1. Each pixel's channels must be adjacent.

    Any change gives a copy, for a view with swapped axes is read several times slower.
    """
    if (swap, row_step, column_step) == _TURNS[1]:
        return pixels
    # NumPy moves one item to a pixel much faster than a short run of channels.
    channels = np.atleast_3d(pixels)
    width = channels.shape[2] * channels.itemsize
    items = channels.view(f"u{width}" if width in (1, 2, 4) else f"V{width}")[..., 0]
    items = (items.T if swap else items)[::row_step, ::column_step]
    copy = np.empty(items.shape, items.dtype)
    stripe = _STRIPE if swap else MAX_PIXELS
    for start in range(0, items.shape[1], stripe):
        copy[:, start : start + stripe] = items[:, start : start + stripe]
    return copy.view(pixels.dtype).reshape(items.shape + pixels.shape[2:])


def to_rgb8(pixels: Pixels) -> NDArray[np.uint8]:
    """A new, contiguous H×W×3 uint8 copy of `pixels`, for drawing and encoding."""
    if pixels.dtype == np.uint16:
        pixels = (pixels.astype(np.uint32) + 128) // 257
    elif pixels.dtype != np.uint8:
        pixels = np.clip(pixels, 0, 1) * 255 + 0.5
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] == 3 and pixels.flags.c_contiguous:
        return pixels.astype(np.uint8)
    rgb = np.empty((*pixels.shape[:2], 3), np.uint8)
    for channel in range(3):  # NumPy copies long rows much faster than runs of three.
        rgb[..., channel] = pixels[..., channel % pixels.shape[2]]
    return rgb


def _checked(array: NDArray[Any], any_range: bool) -> Pixels:
    shape = array.shape
    if len(shape) != 2 and (len(shape) != 3 or shape[2] not in _CHANNELS):
        hint = "; move the channels last" if len(shape) == 3 and shape[0] in _CHANNELS else ""
        raise ImageError(f"an image is H×W or H×W×C with 1, 3 or 4 channels, not {shape}{hint}")
    if shape[0] * shape[1] > MAX_PIXELS:
        raise _too_large(shape[1], shape[0])
    if array.dtype is _UINT8:
        return array
    kind, width = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        return np.where(array, np.uint8(255), np.uint8(0))
    if kind == "u" and width <= 2:
        return np.require(array, np.dtype(f"u{width}"), "A")
    if kind not in "iuf":
        raise ImageError(f"pixels are numbers, not {array.dtype}")
    colours = array[..., :3] if len(shape) == 3 else array
    low, high = (float(colours.min()), float(colours.max())) if array.size else (0, 0)
    if not -_LARGEST_FLOAT <= low <= high <= _LARGEST_FLOAT:
        raise ImageError(f"the pixels hold NaN, infinity or values beyond ±{_LARGEST_FLOAT:g}")
    if kind == "f":
        if not any_range and (low < -1 or high > 2):
            raise ImageError(
                f"float pixels run from 0 to 1, but these run from {low:g} to {high:g}; "
                "divide them by the value of white, or convert them to uint8"
            )
        return np.require(array, np.float64 if width > 4 else np.float32, "A")
    if low >= 0 and high <= 255:
        return array.astype(np.uint8)
    raise ImageError(
        f"{array.dtype} pixels from {low:g} to {high:g} do not tell which value is white; "
        "convert them to uint8 (0 to 255), uint16 (0 to 65535) or float (0 to 1)"
    )


def _too_large(width: int, height: int) -> ImageError:
    return ImageError(f"{width}×{height} is over the limit of {MAX_PIXELS:,} pixels")


@contextmanager
def _blaming(source: PathLike) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise ImageError(f"{source}: not an image in a format that Pillow reads") from None
    except Exception as error:  # Pillow's decoders raise errors of many types.
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        kind = ImageNotFoundError if isinstance(error, FileNotFoundError) else ImageError
        raise kind(f"{getattr(error, 'filename', None) or source}: {cause}") from error


@contextmanager
def _opened(path: PathLike) -> Iterator[Image.Image]:
    with _blaming(os.fspath(path)), Path(path).open("rb") as file:
        is_jpeg = file.seekable() and file.peek(3).startswith(b"\xff\xd8\xff")
        picture = _open_jpeg(file) if is_jpeg else Image.open(file)
        if picture.format == "EPS":  # Pillow would run it as a program, in Ghostscript.
            raise ImageError("PostScript is not read")
        if picture.width * picture.height > MAX_PIXELS:
            raise _too_large(*picture.size)
        yield picture


def _open_jpeg(file: IO[bytes]) -> Image.Image:
    try:
        return JpegImagePlugin.JpegImageFile(file)
    except Image.DecompressionBombError:
        file.seek(0)
    # Pillow refuses a phone's 200-megapixel photograph, at twice its limit. That limit guards the
    # whole process, so it gives way to ours only while such a header is read.
    with _PILLOW_LIMIT:
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            return JpegImagePlugin.JpegImageFile(file)
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def _orientation(picture: Image.Image) -> int:
    if picture.format == "TIFF":  # Pillow turns these itself.
        return 1
    try:
        # The base method keeps to the header, where PNG's own decodes the whole file.
        orientation = Image.Image.getexif(picture).get(_ORIENTATION_TAG, 1)
        return int(orientation) if orientation in _TURNS else 1
    except Exception:  # Viewers show a photograph with broken EXIF data as it is stored.
        return 1


def _upright(pixels: Pixels, orientation: int) -> Pixels:
    pixels = turned(pixels, *_TURNS[orientation])
    return pixels[..., :3] if pixels.ndim == 3 else pixels


def _decode(picture: Image.Image) -> Pixels:
    """Decodes the usual files straight into an array. Exporting would copy twice, with the GIL."""
    if picture.format not in ("JPEG", "PNG") or picture.mode not in ("L", "RGB", "RGBA"):
        return _export(picture)
    grey = picture.mode == "L"
    pixels = np.zeros((picture.height, picture.width, 1 if grey else 4), np.uint8)
    core = Image.core  # type: ignore[attr-defined]
    picture.im = core.map_buffer(pixels, picture.size, "raw", 0, (picture.mode, 0, 1))
    picture.decodermaxblock = 1 << 20  # type: ignore[attr-defined]
    picture.load()
    return pixels[..., 0] if grey else pixels


def _export(picture: Image.Image) -> Pixels:
    if picture.mode == "I" and picture.format in ("PPM", "PNG"):  # These hold 16 bits.
        return np.asarray(picture).astype(np.uint16)
    if picture.mode in ("1", "LA"):
        picture = picture.convert("L")
    elif picture.mode in ("P", "PA"):
        picture = picture.convert("RGBA")
    elif picture.mode not in ("L", "RGB", "RGBA", "F") and not picture.mode.startswith("I"):
        picture = picture.convert("RGB")
    return np.array(picture)
