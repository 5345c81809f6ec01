"""PASCAL VOC XML: one file to an image, with a box's first and last pixels, from 1."""

from pathlib import Path
from xml.etree.ElementTree import Element

from hogscan.datasets.parsing import Place, flag, label_text, number
from hogscan.datasets.record import Box, Record, stated_size


def read(path: Path, root: Element) -> Record:
    with Place(path) as place:
        size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
        record = Record((root.findtext("filename") or "").strip() or path.stem, str(path), size)
        for index, element in enumerate(root.findall("object"), 1):
            place.record = f"object {index}"
            ignore = any(flag(element.findtext(k), k) for k in ("difficult", "ignore", "iscrowd"))
            record.add(_box(element), label_text(element.findtext("name"), "name"), ignore)
            for part in element.findall("part"):
                record.add_part(label_text(part.findtext("name"), "a part's name"), _box(part))
    return record


def _box(element: Element) -> Box:
    box = element.find("bndbox")
    if box is None:
        raise ValueError("bndbox is missing")
    x0, y0, x1, y1 = (number(box.findtext(key), key) for key in ("xmin", "ymin", "xmax", "ymax"))
    # Some tools write 0 for a box on the border.
    return x0 and x0 - 1, y0 and y0 - 1, x1, y1
