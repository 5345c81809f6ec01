"""A video file's packets, frames and upright pixels."""

from __future__ import annotations

import importlib.util
from collections.abc import Generator, Iterator
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hogscan.errors import VideoError, VideoNotFoundError
from hogscan.files import PathLike
from hogscan.images import turned

if TYPE_CHECKING:
    from av import Packet, VideoFrame

VIDEO_SUFFIXES = frozenset(
    ".3gp .264 .265 .asf .avi .dv .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov "  # noqa: SIM905
    ".mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv .y4m".split()
)

# Containers whose header states their length. FFmpeg guesses it for the others.
_STATE_LENGTH = frozenset({"avi", "flv", "matroska", "mov"})
# Headers round the length, and may or may not count the last frame and a reordering delay.
_SLACK_FRAMES = 3
_MAX_DECODER_THREADS = 16
_MAX_PIXEL_STRETCH = 8


def is_video(path: PathLike) -> bool:
    """Whether a path has the name of a video file, in any letter case, and is not a folder."""
    return Path(path).suffix.lower() in VIDEO_SUFFIXES and not Path(path).is_dir()


def frame_rate(path: PathLike) -> Fraction | None:
    """A video file's average frames a second. None for a folder, or if the file does not say."""
    if Path(path).is_dir():
        return None
    with Decoder(path) as decoder:
        return decoder.rate


def require_pyav(path: Path) -> None:
    if importlib.util.find_spec("av") is None:
        raise VideoError(f"{path}: video files need PyAV: pip install 'hogscan[video]'")


class Decoder:
    """The main video stream of a local file."""

    def __init__(self, path: PathLike, threads: int = 1) -> None:
        self.path = Path(path)
        if not self.path.exists():
            raise VideoNotFoundError(f"{self.path}: no such file")
        require_pyav(self.path)
        import av
        from av.video.reformatter import VideoReformatter

        try:
            # The prefix keeps a colon in the name from being read as a protocol, and the
            # option keeps a playlist from reaching the network.
            self._container = av.open(
                f"file:{self.path}", container_options={"protocol_whitelist": "file"}
            )
        except av.FFmpegError as error:
            cause = f"not a video, or one that was cut short ({error.strerror})"
            raise self._error(error.strerror if isinstance(error, OSError) else cause) from error
        best = self._container.streams.best("video")
        if not isinstance(best, av.VideoStream) or best.codec_context is None:
            self.close()
            raise self._error("it has no video stream that can be decoded")
        self._stream = best
        self._codec = best.codec_context
        self._codec.thread_type = "AUTO"
        self._codec.thread_count = min(threads, _MAX_DECODER_THREADS)
        self._reformatter = VideoReformatter()
        self.format = self._container.format.name.partition(",")[0]
        self.codec = self._codec.name
        rate = best.average_rate or best.guessed_rate
        self.rate = Fraction(rate.numerator, rate.denominator) if rate else None

    def __enter__(self) -> Decoder:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    def seek(self, timestamp: int) -> None:
        """Go to a key frame near a timestamp: in most containers, the last at or before it."""
        self._container.seek(timestamp, stream=self._stream)

    def packets(self) -> Iterator[Packet[Any]]:
        """The stream's whole packets, then a VideoError if the file ends before it should."""
        import av

        begin = end = Fraction(0)
        try:
            for packet in self._container.demux():
                if packet.is_corrupt and self.format in _STATE_LENGTH:
                    raise self._error(f"the file is cut short at {float(end):.2f} s")
                start = packet.dts if packet.pts is None else packet.pts
                if start is not None and packet.time_base:
                    begin = min(begin, start * packet.time_base)
                    end = max(end, (start + (packet.duration or 0)) * packet.time_base)
                if packet.size and packet.stream_index == self._stream.index:
                    yield packet
        except av.FFmpegError as error:
            raise self._error(f"damaged at {float(end):.2f} s ({error.strerror})") from error
        stated = self._stated_length()
        # A sound encoder's delay puts packets before zero, and Matroska counts them in its length.
        counted = end - begin if self.format == "matroska" else end
        if stated - counted > _SLACK_FRAMES / (self.rate or 1):
            raise self._error(f"the file is cut short at {float(end):.2f} s of {stated:.2f} s")

    def frames(self) -> Generator[VideoFrame]:
        """Every frame that can be decoded, then a VideoError if the file has a fault."""
        import av

        fault, started = None, False
        try:
            for packet in self.packets():
                try:
                    decoded = self._stream.decode(packet)
                except av.InvalidDataError:
                    if started:
                        raise
                    continue  # A recording may begin between key frames.
                started |= bool(decoded)
                yield from decoded
        except VideoError as error:
            fault = error
        except av.FFmpegError as error:
            fault = self._error(f"a frame is damaged ({error.strerror})")
        try:
            decoded = self._stream.decode(None)
        except av.FFmpegError as error:
            raise fault or self._error(f"a frame is damaged ({error.strerror})") from error
        yield from decoded
        if fault or not (started or decoded):
            raise fault or self._error("it has no frames")

    def time(self, frame: VideoFrame, index: int) -> float | None:
        """Seconds on the stream's clock."""
        if self.format == "avi" and self._codec.has_b_frames and self.rate:
            return float(index / self.rate)  # AVI stamps frames in stored order, not shown order.
        unit = self._stream.time_base
        return None if frame.pts is None or not unit else float(frame.pts * unit)

    def pixels(self, frame: VideoFrame) -> NDArray[np.uint8]:
        """RGB as a player shows it: with square pixels, turned and mirrored as the file asks."""
        stretch = self._stream.sample_aspect_ratio or 1
        if not 1 / _MAX_PIXEL_STRETCH <= stretch <= _MAX_PIXEL_STRETCH:
            stretch = 1
        width = max(1, round(frame.width * stretch))
        rgb = self._reformatter.reformat(frame, width, frame.height, "rgb24", threads=1)
        pixels = np.asarray(rgb.to_ndarray(), np.uint8)
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
            # The stored pixel (x, y) is shown at (ax + cy, bx + dy).
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
            swap = abs(b) > abs(a)
            across, down = (c, b) if swap else (a, d)
            pixels = turned(pixels, swap, -1 if down < 0 else 1, -1 if across < 0 else 1)
        return np.ascontiguousarray(pixels)

    def _stated_length(self) -> float:
        stream = self._stream
        if self.format not in _STATE_LENGTH:
            return 0
        # FFmpeg shortens a cut AVI's duration to fit, and leaves its count of clock ticks.
        ticks = stream.frames if self.format == "avi" else stream.duration
        if ticks and stream.time_base:
            return float(ticks * stream.time_base)
        return (self._container.duration or 0) / 1e6

    def _error(self, cause: str | None) -> VideoError:
        return VideoError(f"{self.path}: {cause}")
