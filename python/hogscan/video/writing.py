"""Frames into a video file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageOps

from hogscan.errors import VideoError
from hogscan.files import PathLike, atomic_write
from hogscan.images import ImageLike, load_image, to_rgb8
from hogscan.video.decoding import require_pyav

if TYPE_CHECKING:
    from av import VideoStream

# The encoders get a fixed number of threads, because their output depends on it.
_H264 = ("libx264", {"preset": "veryfast", "crf": "20", "threads": "4"})
_VP9 = (
    "libvpx-vp9",
    {"deadline": "realtime", "cpu-used": "8", "crf": "24", "b": "0", "threads": "4"},
)
_FORMATS = {
    ".avi": ("avi", _H264),
    ".m4v": ("mp4", _H264),
    ".mkv": ("matroska", _H264),
    ".mov": ("mov", _H264),
    ".mp4": ("mp4", _H264),
    ".webm": ("webm", _VP9),
}
_SMPTE170M = 6  # FFmpeg's number for BT.601 colour, which its conversion from RGB gives.


class VideoWriter:
    """Writes `rate` frames a second. The file appears, whole, when the `with` block ends well.

    The first frame sets the size, rounded up to even numbers as players require. A frame of
    another size is scaled to fit, with black bars.
    """

    def __init__(self, path: PathLike, rate: float | Fraction = 25) -> None:
        self.path = Path(path)
        if self.path.suffix.lower() not in _FORMATS:
            raise VideoError(f"{self.path}: a video's name must end in {', '.join(_FORMATS)}")
        if not 0.001 <= rate <= 1000:
            raise ValueError(f"rate must be from 0.001 to 1000 frames a second, not {rate}")
        require_pyav(self.path)
        self.rate = Fraction(float(rate)).limit_denominator(1001)
        self._stream: VideoStream | None = None

    def __enter__(self) -> VideoWriter:
        self._exit = ExitStack()
        self._exit.enter_context(self._open())
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stream = None
        self._exit.__exit__(*exception)

    def write(self, image: ImageLike) -> None:
        """Adds a frame: an array, a PIL image or a path."""
        import av

        if (stream := self._stream) is None:
            raise ValueError("a VideoWriter writes only inside its `with` block")
        codec, pixels = stream.codec_context, to_rgb8(load_image(image))
        size = pixels.shape[1], pixels.shape[0]
        if self._count == 0:
            self._size = size
            codec.width, codec.height = (side + side % 2 for side in size)
        elif size != self._size:
            pixels = np.asarray(ImageOps.pad(Image.fromarray(pixels), self._size))
        margin = (0, codec.height - self._size[1]), (0, codec.width - self._size[0]), (0, 0)
        frame = av.VideoFrame.from_ndarray(np.pad(pixels, margin, "edge"), "rgb24")
        frame = frame.reformat(format="yuv420p", dst_colorspace="ITU601", dst_color_range="MPEG")
        frame.pts = self._count
        with self._naming_errors():
            self._container.mux(stream.encode(frame))
        self._count += 1

    @contextmanager
    def _open(self) -> Iterator[None]:
        import av

        container, (codec, options) = _FORMATS[self.path.suffix.lower()]
        with (
            atomic_write(self.path) as target,
            av.open(f"file:{target}", "w", container) as self._container,
        ):
            if codec not in av.codecs_available:
                raise VideoError(f"{self.path}: this build of PyAV has no {codec} encoder")
            stream = self._container.add_stream(codec, self.rate, dict(options))
            assert isinstance(stream, av.VideoStream)
            stream.codec_context.pix_fmt = "yuv420p"
            stream.codec_context.colorspace = _SMPTE170M
            self._stream, self._count = stream, 0
            yield
            if self._count == 0:
                raise VideoError(f"{self.path}: there are no frames to write")
            with self._naming_errors():
                self._container.mux(stream.encode(None))
                self._container.close()

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        import av

        try:
            yield
        except av.FFmpegError as error:
            raise VideoError(f"{self.path}: cannot be written ({error.strerror})") from error
