"""Frames one after another, from a file, a folder or an iterable."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

from hogscan.errors import VideoError
from hogscan.files import PathLike
from hogscan.images import find_images, is_one_image, load_image
from hogscan.threads import get_num_threads
from hogscan.video.decoding import Decoder

VideoSource: TypeAlias = PathLike | Iterable[Any]

_FRAMES_AHEAD = 4


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a video."""

    pixels: NDArray[Any]
    """Upright. H×W×3 uint8 RGB from a video file; otherwise as `load_image` gives it."""
    index: int
    """From 0."""
    time: float | None = None
    """Seconds since the file's first frame. None if the source has no clock."""


def read_video(source: VideoSource) -> Generator[Frame]:
    """The frames of a video file, a folder of images (2.png before 10.png) or an iterable.

    An iterable may give arrays, PIL images, paths or Frames, and may reuse one buffer. It is
    advanced on the calling thread, one frame at a time. Files are decoded a few frames ahead on
    a thread that ends with this generator. A damaged file gives its frames up to the damage,
    and then raises VideoError.
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return _read_ahead(_folder_frames(path) if path.is_dir() else _file_frames(path))
    if is_one_image(source):
        raise VideoError("this is one image, not a stack of frames")
    if isinstance(source, bytes | bytearray | int) or hasattr(source, "read"):
        raise TypeError(f"a video is a path or an iterable of frames, not {type(source).__name__}")
    return _given_frames(iter(source))


def _file_frames(path: Path) -> Generator[Frame]:
    with Decoder(path, get_num_threads()) as decoder:
        start = None
        for index, frame in enumerate(decoder.frames()):
            time = decoder.time(frame, index)
            start = time if index == 0 else start
            elapsed = None if time is None or start is None else round(time - start, 9)
            yield Frame(decoder.pixels(frame), index, elapsed)


def _folder_frames(folder: Path) -> Generator[Frame]:
    paths = find_images(folder)
    if not paths:
        raise VideoError(f"{folder}: the folder has no images")
    folders = sorted({path.parent for path in paths})
    if len(folders) > 1:
        raise VideoError(f"{folder}: frames lie in both {folders[0]} and {folders[1]}; name one")
    yield from _given_frames(paths)


def _given_frames(items: Iterable[Any]) -> Generator[Frame]:
    for index, item in enumerate(items):
        if isinstance(item, Frame):
            yield Frame(load_image(item.pixels).copy(), item.index, item.time)
        else:
            pixels = load_image(item)
            yield Frame(pixels if isinstance(item, str | os.PathLike) else pixels.copy(), index)


def _read_ahead(frames: Generator[Frame]) -> Generator[Frame]:
    def advance() -> Frame | None:
        return next(frames, None)

    worker = ThreadPoolExecutor(1, "hogscan-video")
    try:
        pending = deque(worker.submit(advance) for _ in range(_FRAMES_AHEAD))
        while frame := pending.popleft().result():
            pending.append(worker.submit(advance))
            yield frame
    finally:
        worker.shutdown(cancel_futures=True)
        frames.close()
