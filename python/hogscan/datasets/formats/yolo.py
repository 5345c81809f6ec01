"""YOLO, in Darknet's and Ultralytics' layouts.

Each image has a text file with rows of class, centre x, centre y, width and height, as shares of
the upright image. An image without one is background.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hogscan.datasets.finder import ImageFinder, mirrored, name_parts, tails
from hogscan.datasets.parsing import (
    Place,
    label_text,
    number,
    number_fields,
    read_lines,
    read_names,
    text,
    whole_number,
)
from hogscan.datasets.record import FileSample, Record, bounding_box
from hogscan.errors import DatasetError
from hogscan.files import natural_key
from hogscan.images import IMAGE_SUFFIXES, find_images

_CONFIGS = ("*.yaml", "*.yml", "*.data")
_NAME_LISTS = ("*.names", "classes.txt", "labels.txt")
_NOT_LABELS = ("classes", "labels", "train", "val", "valid", "test", "readme", "license")


class Classes(NamedTuple):
    names: dict[int, str]
    has_keypoints: bool = False


def find_config(folder: Path) -> Path | None:
    """The Ultralytics .yaml or Darknet .data file in `folder` that describes a data set."""
    found = [file for pattern in _CONFIGS for file in sorted(folder.glob(f"[!.]{pattern}"))]
    found = [file for file in found if "names" in _read_config(file)]
    if len(found) > 1:
        raise DatasetError(f"{folder}: name the file to read, {found[0].name} or {found[1].name}")
    return found[0] if found else None


def read_config(
    path: Path, images: Path | None, split: str | None, usual: Sequence[str]
) -> list[FileSample]:
    config, folder = _read_config(path), path.resolve().parent
    with Place(path):
        classes = _classes(config, folder)
        splits = [key for key in usual if config.get(key)]
        if not splits and not split:
            return read_folder(folder, images, classes)
        if (split := split or splits[0]) not in splits:
            raise ValueError(f"there is no split {split!r}; there are {splits}")
        root = str(config.get("path") or ".")
        roots = [*(folder / tail for tail in tails(root)), folder]
        samples = []
        for entry in config[split] if isinstance(config[split], list) else [config[split]]:
            source = _existing(roots, entry) or _existing(roots, entry.replace("images", "labels"))
            if source is None:
                raise ValueError(f"{split} is {entry!r}, which does not exist")
            read = read_folder if source.is_dir() else read_list
            samples += read(source, images, classes)
    return samples


def read_list(path: Path, images: Path | None, classes: Classes | None = None) -> list[FileSample]:
    """A text file that lists images, relative to wherever the trainer was run."""
    folder = path.resolve().parent
    classes, finder = classes or _find_classes(folder), ImageFinder(folder, images)
    roots = [folder, folder.parent, *([images] if images else [])]
    samples, labelled = [], False
    with Place(path) as place:
        for count, line in enumerate(read_lines(path), 1):
            if name := line.strip():
                place.record = f"line {count}"
                beside = Path(text(name, "the image").replace("\\", "/")).with_suffix(".txt")
                choices = (str(mirrored(beside, ("images", "jpegimages"), "labels")), str(beside))
                labels = next(filter(None, (_existing(roots, c) for c in choices)), None)
                labelled |= labels is not None
                samples.append(FileSample(_record(name, labels, str(place), classes), finder))
    if not labelled:
        raise DatasetError(f"{path}: none of the images that it lists has a file of labels")
    return samples


def read_folder(
    folder: Path, images: Path | None, classes: Classes | None = None
) -> list[FileSample]:
    """A folder of labels, of their images, of both, or one that holds labels/ and images/."""
    folder = folder.resolve()
    if (folder / "labels").is_dir():
        folder /= "labels"
    elif (twin := mirrored(folder, ("images",), "labels")).is_dir():
        folder = twin
    classes, finder = classes or _find_classes(folder), ImageFinder(folder, images)
    entries: dict[tuple[str, ...], tuple[str, Path | None]] = {}
    for file in folder.rglob("[!.]*.[tT][xX][tT]"):
        if file.name.lower().partition(".")[0] not in _NOT_LABELS:
            name = file.relative_to(folder).as_posix()[: -len(".txt")]
            entries[name_parts(name + ".jpg")] = name, file
    if not entries:
        return []
    own = mirrored(folder, ("labels",), "images")
    own = own if own.is_dir() else folder
    for image in [] if images else find_images(own):
        name = image.relative_to(own).as_posix()
        entries[name_parts(name)] = name, entries.get(name_parts(name), ("", None))[1]
    if own != folder and not images:
        finder = ImageFinder(folder, own)
    ordered = sorted(entries.values(), key=lambda entry: natural_key(entry[0]))
    return [FileSample(_record(*entry, str(folder), classes), finder) for entry in ordered]


def read_file(path: Path, images: Path | None) -> list[FileSample]:
    """A list of images, or one image's labels."""
    if any(line.strip().lower().endswith(IMAGE_SUFFIXES) for line in read_lines(path)):
        return read_list(path, images)
    record = _record(path.stem, path, str(path), _find_classes(path.resolve().parent))
    return [FileSample(record, ImageFinder(path.parent, images))]


def _record(name: str, labels: Path | None, source: str, classes: Classes) -> Record:
    record = Record(name, str(labels or source), units="relative")
    if labels is None:
        return record
    with Place(labels) as place:
        for count, line in enumerate(read_lines(labels), 1):
            fields = number_fields(line if "." in line else line.replace(",", "."))
            if not fields or fields[0].startswith("#"):
                continue
            place.record = f"line {count}"
            values = [number(field, "a value") for field in fields[1:]]
            if len(values) == 4 or (classes.has_keypoints and len(values) > 4):
                x, y, width, height = values[:4]
                box = bounding_box(
                    [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]
                )
            elif len(values) >= 6 and len(values) % 2 == 0:  # An outline.
                box = bounding_box(zip(values[::2], values[1::2], strict=True))
            else:
                raise ValueError(f"a YOLO row is class, x, y, width, height, not {line!r:.60}")
            if max(map(abs, box)) > 2:
                raise ValueError("YOLO's values are shares of the image, from 0 to 1, not pixels")
            kind = whole_number(fields[0], "the class")
            if classes.names and kind not in classes.names:
                raise ValueError(f"there is no class {kind}; there are {classes.names}")
            record.add(box, classes.names.get(kind, str(kind)))
    return record


def _existing(roots: list[Path], name: str) -> Path | None:
    paths = (root / tail for tail in tails(name) for root in roots)
    return next((path for path in paths if path.exists()), None)


def _read_config(path: Path) -> dict[str, Any]:
    lines = read_lines(path)
    if path.suffix.lower() == ".data":
        return {key.strip(): value.strip() for key, _, value in (x.partition("=") for x in lines)}
    import yaml

    try:  # The base loader keeps every value as text: a class may be called "no" or "007".
        config = yaml.load("\n".join(lines), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise DatasetError(f"{path}: not valid YAML: {error}") from None
    return config if isinstance(config, dict) else {}


def _classes(config: dict[str, Any], folder: Path) -> Classes:
    names = config["names"]
    if isinstance(names, str):
        if (file := _existing([folder], names)) is None:
            raise ValueError(f"names is {names!r}, which does not exist")
        return _listed_classes(file)
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    named = {
        whole_number(key, "a class"): label_text(name, "a class's name") for key, name in pairs
    }
    return Classes(named, "kpt_shape" in config)


def _listed_classes(path: Path) -> Classes:
    return Classes(dict(enumerate(read_names(path))))


def _find_classes(start: Path) -> Classes:
    for folder in (start, *start.parents[:2]):
        if listed := [
            f for pattern in _NAME_LISTS for f in folder.glob(pattern) if f.name[0] != "."
        ]:
            return _listed_classes(listed[0])
        if config := find_config(folder):
            with Place(config):
                return _classes(_read_config(config), folder)
    return Classes({})
