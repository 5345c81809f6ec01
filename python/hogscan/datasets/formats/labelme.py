"""LabelMe JSON: one file to an image, with points from 0."""

import math
from pathlib import Path
from typing import Any

from hogscan.datasets.parsing import Place, flag, label_text, text
from hogscan.datasets.record import Record, bounding_box, stated_size
from hogscan.datasets.sample import ANY_LABEL

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read(path: Path, content: Any) -> Record:
    with Place(path) as place:
        size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
        record = Record(text(content.get("imagePath") or path.stem, "imagePath"), str(path), size)
        for index, shape in enumerate(content["shapes"]):
            place.record = f"shapes[{index}]"
            if shape.get("shape_type") in _WITHOUT_AREA:
                continue
            box = bounding_box(shape["points"])
            if shape.get("shape_type") == "circle":  # Its centre, then a point on its edge.
                x, y = map(float, shape["points"][0])
                radius = math.hypot(box[2] - box[0], box[3] - box[1])
                box = x - radius, y - radius, x + radius, y + radius
            label, flags = label_text(shape["label"], "label"), shape.get("flags") or {}
            marks = [shape.get("difficult"), *map(flags.get, ("difficult", "ignore", "iscrowd"))]
            if label == "__ignore__":
                record.add(box, ANY_LABEL, True)
            else:
                record.add(box, label, any(flag(mark, "a flag") for mark in marks))
    return record
