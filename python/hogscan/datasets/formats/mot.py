"""MOTChallenge: rows of frame, id, left, top, width, height and more, all from 1."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hogscan.datasets.parsing import (
    Place,
    number,
    number_fields,
    read_lines,
    read_names,
    whole_number,
)
from hogscan.datasets.record import Box
from hogscan.datasets.sample import Clip, Sample
from hogscan.datasets.table import HEADER_WITHIN
from hogscan.errors import DatasetError
from hogscan.files import natural_key
from hogscan.images import find_images
from hogscan.video import VideoFrames, is_video

_NUMBER = re.compile(r"\d[\d.eE+]*")
_PEDESTRIAN, _NO_CLASS = 1, -1


class Row(NamedTuple):
    frame: int
    """From 0."""
    box: Box
    rest: list[float]
    """The flag or score, then class and visibility, or else three world coordinates."""


def sequences(folder: Path) -> list[Path]:
    """`folder` if it is a sequence, else the sequences in it."""
    found = list(folder.glob("gt/gt.txt")) or list(folder.glob("[!.]*/gt/gt.txt"))
    return sorted((file.parent.parent for file in found), key=lambda f: natural_key(f.name))


def first_row(lines: list[str]) -> int | None:
    """Where the rows start, below any title or header."""
    rows = enumerate(map(number_fields, lines[:HEADER_WITHIN]))
    return next((index for index, row in rows if len(row) > 3 and _NUMBER.fullmatch(row[0])), None)


def read_rows(place: Place) -> Iterator[Row]:
    """The rows of a file of truth or of detections, keeping `place` at the current line."""
    lines = read_lines(place.path)
    start = first_row(lines) or 0
    for count, line in enumerate(lines[start:], start + 1):
        fields = number_fields(line)
        if not fields or fields[0].lower().startswith(("#", "frame")):
            continue
        place.record = f"line {count}"
        if not 6 <= len(fields) <= 10:
            raise ValueError(
                f"a row has 6 to 10 values (frame, id, left, top, width, height, ...), "
                f"not {len(fields)}"
            )
        if (frame := whole_number(fields[0], "the frame")) < 1:
            raise ValueError(f"frames count from 1, so there is no frame {frame}")
        x, y, width, height, *rest = [number(field, "a value") for field in fields[2:]]
        yield Row(frame - 1, (x - 1, y - 1, x - 1 + width, y - 1 + height), rest)
    place.record = ""


def read(truth: Path, frames: Path) -> list[Sample]:
    """A sample for every frame. `frames` is a video, a folder of frames, or their sequence."""
    clip = _clip(truth.resolve().parent.parent.name, frames)
    listed = truth.with_name("labels.txt")  # CVAT's export numbers its own classes.
    names = read_names(listed) if listed.exists() else []
    objects = defaultdict(list)
    with Place(truth) as place:
        for frame, box, rest in read_rows(place):
            if frame >= len(clip):
                raise ValueError(f"there is no frame {frame + 1}: {frames} has {len(clip)}")
            kind, visibility = rest[1:] if len(rest) == 3 else (_NO_CLASS, -1)
            label, ignore = "person", rest[:1] == [0]
            if not names:
                ignore |= kind not in (_PEDESTRIAN, _NO_CLASS)
            elif 1 <= kind <= len(names):
                label = names[int(kind) - 1]
            else:
                raise ValueError(f"{listed} has no class {kind:g}")
            objects[frame].append((box, label, ignore, visibility if visibility >= 0 else 1))
    samples = []
    for frame in range(len(clip)):
        boxes, labels, flags, seen = list(zip(*objects[frame], strict=True)) or [()] * 4
        samples.append(Sample(clip, boxes, labels, flags, frame=frame, visibility=seen))
    return samples


def _clip(name: str, source: Path) -> Clip:
    if source.is_dir():
        source = source.absolute()
        if (source / "img1").is_dir():
            return Clip(name, _numbered(source / "img1"))
        videos = list(filter(is_video, source.glob("[!.]*")))
        if len(videos) != 1:
            return Clip(name, _numbered(source))
        source = videos[0]
    return Clip(name, VideoFrames(source))


def _numbered(folder: Path) -> list[Path]:
    """The frames. A gap in their numbers would put all later boxes on the wrong frames."""
    frames = find_images(folder)
    if not frames:
        raise DatasetError(f"{folder}: no frames; a sequence has img1/ or one video file")
    if all(frame.stem.isdecimal() for frame in frames):
        for expected, frame in enumerate(frames, min(int(frames[0].stem), 1)):
            if int(frame.stem) != expected:
                raise DatasetError(f"{folder}: {frame.name} comes where frame {expected} should")
    return frames
