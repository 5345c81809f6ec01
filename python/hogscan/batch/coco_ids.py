"""The ids by which COCO results name images and categories."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from hogscan.batch.inputs import located
from hogscan.batch.names import Names, Tally
from hogscan.errors import DatasetError


@dataclass(frozen=True)
class CocoIds:
    scheme: str
    image: Callable[[str], int | str]
    categories: Mapping[str, int]
    own: bool = True
    """False for the ids of annotations. Our own need the labels beside them to mean anything."""


def own_ids(names: Names, labels: Sequence[str]) -> CocoIds:
    """Images go by number if each is named by a number of its own, as COCO's are, else by path."""
    categories = {label: number for number, label in enumerate(labels, 1)}
    if all(PurePath(name).stem.isdecimal() for name in names):
        numbers = Tally(str(_number(name)) for name in names)
        if all(numbers.count(str(_number(name))) == 1 for name in names):
            return CocoIds("numbers", _number, categories)
    return CocoIds("paths", str, categories)


def annotated_ids(annotations: Path, names: Names, labels: Sequence[str]) -> CocoIds:
    """The ids of a COCO annotation file, whose file names are matched to the ends of `names`."""
    text = annotations.read_bytes()
    try:
        content = json.loads(text)
        images = {_parts(image["file_name"]): image["id"] for image in content["images"]}
        known = {each["name"].casefold(): each["id"] for each in content["categories"]}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DatasetError(f"{annotations}: not COCO annotations ({error!r})") from None

    def image(name: str) -> int | str:
        for parts in (_parts(name), _parts(located(name))):
            for start in range(len(parts)):
                if (image_id := images.get(parts[start:])) is not None:
                    return image_id  # type: ignore[no-any-return]
        raise DatasetError(f"{annotations} does not list {name}")

    def category(label: str) -> int:
        if label.casefold() not in known and not len(known) == len(labels) == 1:
            raise DatasetError(f"{annotations} has no category {label!r}")
        return known.get(label.casefold(), next(iter(known.values())))  # type: ignore[no-any-return]

    owners: dict[int | str, str] = {}
    for name in names:
        if located(other := owners.setdefault(image(name), name)) != located(name):
            raise DatasetError(f"{other} and {name} match the same image of {annotations}")
    categories = {label: category(label) for label in labels}
    return CocoIds(f"annotations {zlib.crc32(text):08x}", image, categories, own=False)


def _number(name: str) -> int:
    return int(PurePath(name).stem)


def _parts(name: str) -> tuple[str, ...]:
    return PurePath(name.replace("\\", "/")).parts
