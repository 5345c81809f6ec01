"""dlib's imglab XML: left, top, width and height, from 0, with no regard to EXIF rotation."""

from pathlib import Path
from xml.etree.ElementTree import Element

from hogscan.boxes import DEFAULT_LABEL
from hogscan.datasets.parsing import Place, flag, label_text, number, text
from hogscan.datasets.record import Record, stated_size
from hogscan.datasets.sample import ANY_LABEL


def read(path: Path, root: Element) -> list[Record]:
    records = []
    with Place(path) as place:
        for index, image in enumerate(root.iter("image"), 1):
            place.record = f"image {index}"
            size = stated_size(image.get("width"), image.get("height"))
            record = Record(text(image.get("file"), "file"), str(place), size, "stored")
            for count, box in enumerate(image.findall("box"), 1):
                place.record = f"image {index} ({record.name}), box {count}"
                x, y, w, h = (
                    number(box.get(key), key) for key in ("left", "top", "width", "height")
                )
                ignore = any(flag(box.get(key), key) for key in ("ignore", "difficult"))
                label = (box.findtext("label") or "").strip()
                unnamed = ANY_LABEL if ignore else DEFAULT_LABEL
                label = label_text(label, "label") if label else unnamed
                record.add((x, y, x + w, y + h), label, ignore)
            records.append(record)
    return records
