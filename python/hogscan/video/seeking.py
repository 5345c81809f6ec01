"""A video file's frames by number."""

from __future__ import annotations

import operator
import os
import threading
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogscan.errors import VideoError
from hogscan.files import PathLike
from hogscan.video.decoding import Decoder

if TYPE_CHECKING:
    from av import VideoFrame

# Enough for threads that work through a video together, each a few frames out of step.
_RECENT_FRAMES = 24


class VideoFrames:
    """The frames of a video file as a sequence: `frames[i]` is the RGB of `read_video`'s ith.

    Reading in or near order costs about one decoded frame each. Threads may share one, and it
    can be pickled.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        self._contents = _list_contents(self.path)
        self._cursors: dict[int, _Cursor] = {}

    def __len__(self) -> int:
        return self._contents.length

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"{self.path} has {len(self)} frames, so no frame {index}")
        # A forked child must not use its parent's lock or file position.
        cursor = self._cursors.setdefault(os.getpid(), _Cursor(self.path, self._contents))
        return cursor.read(operator.index(index) % len(self))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_cursors": {}}

    def __repr__(self) -> str:
        return f"VideoFrames({str(self.path)!r})"


class _Contents(NamedTuple):
    length: int
    timestamps: list[int]
    """Rising, one for each frame. Empty if they do not tell the frames apart."""
    key_frames: list[int]
    """The numbers of the frames that decoding can start from, 0 first."""


def _list_contents(path: Path) -> _Contents:
    with Decoder(path) as decoder:
        frames = decoder.frames()
        first = next(frames)
        # Where each packet is known to be one frame, the rest need no decoding.
        by_packet = decoder.format in {"mov", "matroska"} and decoder.codec != "vp8"
        if by_packet and first.pts is not None and not first.interlaced_frame:
            with Decoder(path) as again:
                shown = [(p.pts, p.is_keyframe) for p in again.packets() if not p.is_discard]
            marks = sorted((t, key) for t, key in shown if t is not None and t >= first.pts)
            if all(t is not None for t, _ in shown) and _rising([t for t, _ in marks]):
                return _contents_of(marks)
        decoded = [(first.pts, True), *((frame.pts, bool(frame.key_frame)) for frame in frames)]
    marks = [(t, key) for t, key in decoded if t is not None]
    if len(marks) == len(decoded) and _rising([t for t, _ in marks]):
        return _contents_of(marks)
    return _Contents(len(decoded), [], [0])


def _rising(timestamps: list[int]) -> bool:
    return all(earlier < later for earlier, later in pairwise(timestamps))


def _contents_of(marks: list[tuple[int, bool]]) -> _Contents:
    key_frames = [index for index, (_, key) in enumerate(marks) if key or index == 0]
    return _Contents(len(marks), [timestamp for timestamp, _ in marks], key_frames)


class _Cursor:
    """One process's place in the file, and the frames that it passed last."""

    def __init__(self, path: Path, contents: _Contents) -> None:
        self._path, self._contents = path, contents
        self._lock = threading.Lock()
        self._recent: OrderedDict[int, VideoFrame] = OrderedDict()
        self._ahead: Iterator[tuple[int, VideoFrame]] | None = None
        self._position = 0

    def read(self, index: int) -> NDArray[np.uint8]:
        with self._lock:
            if index not in self._recent:
                self._advance(index)
            return self._decoder.pixels(self._recent[index]).copy()

    def _advance(self, index: int) -> None:
        key_frames = self._contents.key_frames
        key = bisect_right(key_frames, index) - 1
        # Taken out meanwhile, so that an interruption leaves no half-used iterator behind.
        ahead, self._ahead = self._ahead, None
        if ahead is None or not key_frames[key] - _RECENT_FRAMES <= self._position < index:
            ahead = self._start_at(key_frames[key])
        # Some containers seek past the key frame: try the one before, and then the beginning.
        for fallback in (key_frames[max(key - 1, 0)], 0, 0):
            for self._position, frame in ahead:
                self._recent[self._position] = frame
                self._recent.move_to_end(self._position)
                if len(self._recent) > _RECENT_FRAMES:
                    self._recent.popitem(last=False)
                if self._position >= index:
                    break
            if index in self._recent:
                self._ahead = ahead
                return
            ahead = self._start_at(fallback)
        raise VideoError(f"{self._path}: frame {index} cannot be decoded")

    def _start_at(self, key_frame: int) -> Iterator[tuple[int, VideoFrame]]:
        import av

        self._decoder = decoder = Decoder(self._path)
        timestamps = self._contents.timestamps
        if not timestamps:
            yield from enumerate(decoder.frames())
            return
        try:
            if key_frame:
                decoder.seek(timestamps[key_frame])
            whole = key_frame == 0
            for frame in decoder.frames():
                whole |= bool(frame.key_frame)
                index = bisect_right(timestamps, frame.pts or 0) - 1
                if whole and timestamps[index] == frame.pts:
                    yield index, frame
        except (VideoError, av.FFmpegError):
            if key_frame == 0:
                raise
