"""Dense optical flow (thesis 6.3), Middlebury's .flo files, and pictures of flow."""

import json
import struct
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan._core import flow as _core
from hogscan.errors import ImageError
from hogscan.files import PathLike, atomic_write
from hogscan.images import ImageLike, load_image

Flow: TypeAlias = NDArray[np.float32]
"""H×W×2: how far each pixel of the first image moves to the right, and down."""
FlowMethod: TypeAlias = Literal["unregularised", "regularised", "blocks"]

_FLO_HEADER = struct.Struct("<4sii")
_FLO_TAG = b"PIEH"
_FLO_UNKNOWN = 1e10  # The format reads anything over 1e9 as unknown.

# Middlebury's wheel: red, yellow, green, cyan, blue, magenta and red, at these steps of 55.
_WHEEL_STEPS = (0, 15, 21, 25, 36, 49, 55)
_WHEEL_CHANNELS = ((1, 1, 0, 0, 0, 1, 1), (0, 1, 1, 1, 0, 0, 0), (0, 0, 0, 1, 1, 1, 0))


def optical_flow(a: ImageLike, b: ImageLike, method: FlowMethod = "unregularised") -> Flow:
    """The flow from `a` to `b`: pixel (x, y) of `a` is at (x, y) + flow[y, x] in `b`.

    "unregularised" fits each pixel's 5×5 window alone, and is the fastest (6.3.2).
    "regularised" smooths the flow except at motion boundaries, and is the most accurate (6.3.1).
    "blocks" gives each 8×8 block one vector, to a quarter of a pixel (6.3.3).
    Colour is used if both images have it.
    """
    return _estimate(a, b, method, with_error=False)[0]


def optical_flow_and_error(
    a: ImageLike, b: ImageLike, method: FlowMethod = "unregularised"
) -> tuple[Flow, NDArray[np.float32]]:
    """`optical_flow`, and the H×W error with which it predicts `b` (6.4).

    The error is a root mean square over each pixel's 5×5 window, where white is 1.
    """
    return _estimate(a, b, method, with_error=True)


def read_flo(path: PathLike) -> Flow:
    """The flow in a Middlebury .flo file. Unknown vectors keep their values of over 1e9."""
    try:
        with Path(path).open("rb") as file:
            header = file.read(_FLO_HEADER.size)
            if len(header) < _FLO_HEADER.size or not header.startswith(_FLO_TAG):
                raise ImageError(f"{path}: not a .flo file")
            body = file.read()
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}") from error
    _, width, height = _FLO_HEADER.unpack(header)
    if min(width, height) < 1 or len(body) != 8 * width * height:
        raise ImageError(f"{path}: {len(body)} bytes are not the {width}×{height} flow it declares")
    return np.frombuffer(body, "<f4").reshape(height, width, 2).astype(np.float32)


def write_flo(path: PathLike, flow: ArrayLike) -> None:
    """Saves H×W×2 flow as a Middlebury .flo file. NaN is saved as unknown."""
    field = _as_flow(flow)
    header = _FLO_HEADER.pack(_FLO_TAG, field.shape[1], field.shape[0])
    body = np.where(np.isfinite(field), field, _FLO_UNKNOWN).astype("<f4").tobytes()
    with atomic_write(path) as target:
        target.write_bytes(header + body)


def draw_flow(flow: ArrayLike, max_length: float | None = None) -> NDArray[np.uint8]:
    """Flow as H×W×3 RGB by Middlebury's colour wheel: hue is direction, and white is still.

    Colours are full at `max_length` pixels, by default the longest vector's, and darkened beyond.
    Give it to keep one scale through a video. Unknown vectors are black.
    """
    field = _as_flow(flow)
    if max_length is not None and not 0 < max_length < np.inf:
        raise ValueError(f"max_length must be a positive number of pixels, not {max_length}")
    known = (np.abs(field[..., 0]) <= 1e9) & (np.abs(field[..., 1]) <= 1e9)
    # Adding zero turns -0.0 into 0.0, so that motion to the right has one colour.
    dx, dy = (np.where(known, field[..., axis], 0) + 0 for axis in (0, 1))
    length = np.hypot(dx, dy)
    length /= max_length or length.max() or 1
    step = (np.arctan2(-dy, -dx) / np.pi + 1) / 2 * (_WHEEL_STEPS[-1] - 1)
    picture = np.empty((*known.shape, 3), np.uint8)
    for channel, corners in enumerate(_WHEEL_CHANNELS):
        hue = np.interp(step, _WHEEL_STEPS, corners)
        shade = np.where(length <= 1, 1 - length * (1 - hue), 0.75 * hue)
        picture[..., channel] = np.rint(255 * shade) * known
    return picture


def _estimate(a: ImageLike, b: ImageLike, method: str, with_error: bool) -> tuple[Flow, Any]:
    if method not in get_args(FlowMethod):
        raise ValueError(f"method must be one of {get_args(FlowMethod)}, not {method!r}")
    first, second = load_image(a), load_image(b)
    flow = np.empty((*first.shape[:2], 2), np.float32)
    error = np.empty(first.shape[:2], np.float32) if with_error else None
    _core.optical_flow(first, second, json.dumps(method), flow, error)
    return flow, error


def _as_flow(flow: ArrayLike) -> Flow:
    field = np.asarray(flow, np.float32)
    if field.ndim != 3 or field.shape[2] != 2 or field.size == 0:
        raise ValueError(f"flow is an H×W×2 array with at least one pixel, not {field.shape}")
    return field
