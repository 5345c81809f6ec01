"""CVAT XML, for images or for video: pixel edges, from 0."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from hogscan.datasets.parsing import Place, flag, label_text, number, text, whole_number
from hogscan.datasets.record import Box, Record, bounding_box, stated_size

_SHAPES = ("box", "polygon", "ellipse", "mask")
_MAX_FRAMES = 1_000_000


def read(path: Path, root: Element) -> list[Record]:
    """Tracks add their shapes to the listed images, whose ids are frame numbers."""
    with Place(path) as place:
        images = list(_read_images(root, place))
        if root.find("track") is None:
            return [record for _, record in images]
        numbered = {whole_number(key, "an image's id"): record for key, record in images}
        if len(numbered) < len(images):
            raise ValueError("two images have the same id, so tracks cannot refer to them")
        return _with_tracks(numbered, root, place)


def _read_images(root: Element, place: Place) -> Iterator[tuple[str | None, Record]]:
    for index, image in enumerate(root.findall("image"), 1):
        place.record = f"image {index}"
        size = stated_size(image.get("width"), image.get("height"))
        record = Record(text(image.get("name"), "name"), str(place), size)
        for count, shape in enumerate(image, 1):
            place.record = f"image {index} ({record.name}), shape {count}"
            _add(record, shape, shape.get("label"))
        yield image.get("id"), record
    place.record = ""


def _with_tracks(records: dict[int, Record], root: Element, place: Place) -> list[Record]:
    """CVAT exports the frames of a video as frame_000000.PNG and so on."""
    size = stated_size(*(root.findtext(f".//original_size/{key}") for key in ("width", "height")))

    def record_of(frame: int) -> Record:
        return records.setdefault(frame, Record(f"frame_{frame:06d}", str(place), size))

    # Unless the frames are listed or filtered, every one was seen, even one with no box.
    if not records and not root.findtext(".//frame_filter"):
        first = whole_number(root.findtext(".//start_frame") or 0, "start_frame")
        last = whole_number(root.findtext(".//stop_frame") or -1, "stop_frame")
        if last - first >= _MAX_FRAMES:
            raise ValueError(f"the video is over the limit of {_MAX_FRAMES:,} frames")
        for frame in range(first, last + 1):
            record_of(frame)
    for index, track in enumerate(root.findall("track"), 1):
        for shape in track:
            place.record = f"track {index}, frame {shape.get('frame')}"
            if shape.tag in _SHAPES and not flag(shape.get("outside"), "outside"):
                record = record_of(whole_number(shape.get("frame"), "frame"))
                _add(record, shape, track.get("label"))
    return [records[frame] for frame in sorted(records)]


def _add(record: Record, shape: Element, label: str | None) -> None:
    if shape.tag in _SHAPES:
        marks = {item.get("name", "").lower(): item.text for item in shape.findall("attribute")}
        ignore = any(flag(marks.get(key), key) for key in ("difficult", "ignore", "iscrowd"))
        record.add(_box(shape), label_text(label, "label"), ignore)


def _box(shape: Element) -> Box:
    def values(keys: str) -> list[float]:
        return [number(shape.get(key), key) for key in keys.split()]

    if shape.tag == "polygon":
        return bounding_box(point.split(",") for point in shape.attrib["points"].split(";"))
    if shape.tag == "mask":
        left, top, width, height = values("left top width height")
        return left, top, left + width, top + height
    angle = math.radians(number(shape.get("rotation", 0), "rotation"))
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    if shape.tag == "ellipse":
        x, y, rx, ry = values("cx cy rx ry")
        dx, dy = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
    else:
        x0, y0, x1, y1 = values("xtl ytl xbr ybr")
        if not angle:
            return x0, y0, x1, y1
        x, y, rx, ry = (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) / 2, (y1 - y0) / 2
        dx, dy = rx * cos + ry * sin, rx * sin + ry * cos
    return x - dx, y - dy, x + dx, y + dy
