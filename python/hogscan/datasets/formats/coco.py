"""COCO JSON: left, top, width and height, from 0."""

from pathlib import Path
from typing import Any

from hogscan.boxes import DEFAULT_LABEL
from hogscan.datasets.parsing import Place, flag, label_text, number, text, whole_number
from hogscan.datasets.record import Box, Record, bounding_box, stated_size

_IGNORE_KEYS = ("iscrowd", "ignore", "difficult")


def read(path: Path, content: Any) -> tuple[list[Record], dict[str, int]]:
    """The records, and each label's category id."""
    records: dict[str, Record] = {}
    labels: dict[int, str] = {}
    with Place(path) as place:
        images, annotations = content["images"], content["annotations"]
        for index, category in enumerate(content.get("categories") or ()):
            place.record = f"categories[{index}]"
            label = label_text(category["name"], "name")
            if labels.setdefault(whole_number(category["id"], "id"), label) != label:
                raise ValueError(f"another category has the id {category['id']}")
        for index, image in enumerate(images):
            place.record = f"images[{index}]"
            if (key := id_key(image["id"])) in records:
                raise ValueError(f"another image has the id {key}")
            name = text(image.get("file_name") or image.get("coco_url"), "file_name")
            size = stated_size(image.get("width"), image.get("height"))
            records[key] = Record(name, str(place), size, image_id=image["id"])
        for index, annotation in enumerate(annotations):
            place.record = f"annotations[{index}]"
            if isinstance(annotation, dict) and "id" in annotation:
                place.record += f" (id {annotation['id']})"
            if (key := id_key(annotation["image_id"])) not in records:
                raise ValueError(f"no image has the id {key}")
            records[key].add(read_box(annotation), _label(annotation, labels), _ignored(annotation))
    return list(records.values()), {label: category for category, label in labels.items()}


def id_key(image_id: Any) -> str:
    """The same for 7, 7.0 and "7"."""
    return str(image_id).removesuffix(".0")


def read_box(annotation: Any) -> Box:
    if not annotation.get("bbox") and isinstance(annotation.get("segmentation"), list):
        outlines = annotation["segmentation"]
        return bounding_box(p for xy in outlines for p in zip(xy[::2], xy[1::2], strict=False))
    bbox = annotation["bbox"]
    if not isinstance(bbox, list) or len(bbox) != 4:
        raise ValueError(f"bbox is {bbox!r:.60}, not four numbers")
    left, top, width, height = [number(value, "a value of bbox") for value in bbox]
    return left, top, left + width, top + height


def _label(annotation: Any, labels: dict[int, str]) -> str:
    if not labels:
        return text(annotation.get("category_id", DEFAULT_LABEL), "category_id")
    category = whole_number(annotation["category_id"], "category_id")
    if category not in labels:
        raise ValueError(f"no category has the id {category}; there are {labels}")
    return labels[category]


def _ignored(annotation: Any) -> bool:
    attributes = annotation.get("attributes")  # CVAT's export keeps "difficult" here.
    for source in (annotation, attributes) if isinstance(attributes, dict) else (annotation,):
        for key in _IGNORE_KEYS:
            if source.get(key) and flag(source[key], key):
                return True
    return False
