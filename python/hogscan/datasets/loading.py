"""Recognising the format of a file or folder of annotations."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from hogscan.datasets.dataset import Dataset
from hogscan.datasets.finder import ImageFinder
from hogscan.datasets.formats import coco, csv, cvat, imglab, labelme, mot, pascal, voc, yolo
from hogscan.datasets.parsing import Place, read_json, read_lines, read_xml
from hogscan.datasets.record import FileSample, Record
from hogscan.datasets.sample import Sample
from hogscan.datasets.table import has_header
from hogscan.errors import DatasetError, DatasetNotFoundError
from hogscan.files import PathLike, natural_key

FORMATS = "COCO, PASCAL VOC, YOLO, imglab, CVAT, LabelMe, CSV, MOTChallenge or PASCAL 1.00"
_HELD_OUT = ("val", "valid", "test")


def load_dataset(
    path: PathLike,
    images: PathLike | None = None,
    *,
    split: str | None = None,
    held_out: bool = False,
    min_height: float = 0,
) -> Dataset:
    """Reads a file or folder of annotations, in whichever format it has. Images load lazily.

    `images` is their folder, if it is not in a usual place beside the annotations.
    Where they have several parts, `split` picks "train", "val" and so on. The default is the
    training part or, with `held_out`, the validation part, else the test part.
    Objects shorter than `min_height` pixels become ignore regions.
    """
    path, images = Path(path), None if images is None else Path(images)
    usual = (*_HELD_OUT, "train") if held_out else ("train", *_HELD_OUT)
    with Place(path):
        for given in (path, images or path):
            if not given.exists():
                raise DatasetNotFoundError(f"{given}: no such file or folder")
        if path.suffix.lower() in (".yaml", ".yml", ".data") and path.is_file():
            dataset = Dataset(yolo.read_config(path, images, split, usual))
        elif path.is_dir():
            dataset = _read_folder(path, images, split, usual)
        elif split:
            raise ValueError(f"it has no splits, so no {split!r}")
        else:
            dataset = _read_file(path, images)
    if not dataset:
        raise DatasetError(f"{path}: found no annotated images, as {FORMATS}")
    dataset.name = str(path)
    return dataset.ignoring_below(min_height) if min_height else dataset


def as_dataset(data: Iterable[Sample] | PathLike, held_out: bool = False) -> Dataset:
    """A data set from itself, from its samples, or from the path of its annotations."""
    if isinstance(data, str | os.PathLike):
        return load_dataset(data, held_out=held_out)
    if not isinstance(data, Iterable):
        raise TypeError(f"a data set is a Dataset, samples or a path, not {type(data).__name__}")
    return data if isinstance(data, Dataset) else Dataset(data)


def _read_file(path: Path, images: Path | None) -> Dataset:
    read = _parse(path, images)
    if read is None:
        raise DatasetError(f"{path}: not annotations in a known format: {FORMATS}")
    return read if isinstance(read, Dataset) else _beside([(path, read)], images)


def _parse(path: Path, images: Path | None) -> Dataset | Record | None:
    """A whole data set, one image's record, or None for a file that is something else."""

    def whole(records: list[Record], **options: Any) -> Dataset:
        finder = ImageFinder(path.parent, images, path.stem)
        return Dataset((FileSample(record, finder) for record in records), **options)

    match path.suffix.lower():
        case ".json":
            content = read_json(path)
            if isinstance(content, dict) and "shapes" in content:
                return labelme.read(path, content)
            if isinstance(content, dict) and ("images" in content or "annotations" in content):
                records, category_ids = coco.read(path, content)
                return whole(records, category_ids=category_ids)
        case ".xml":
            root = read_xml(path)
            if root.tag == "annotation":
                return voc.read(path, root)
            if root.tag in ("annotations", "dataset"):
                return whole((imglab if root.tag == "dataset" else cvat).read(path, root))
        case ".csv" | ".tsv":
            return whole(csv.read(path))
        case ".txt":
            if pascal.recognises(path):
                return pascal.read(path)
            if path.name.lower() == "gt.txt" or path.resolve().parent.name == "gt":
                return Dataset(mot.read(path, images or path.resolve().parent.parent))
            if has_header(read_lines(path)):
                return whole(csv.read(path))
            return Dataset(yolo.read_file(path, images))
    return None


def _read_folder(
    folder: Path, images: Path | None, split: str | None, usual: Sequence[str]
) -> Dataset:
    if config := yolo.find_config(folder):
        return Dataset(yolo.read_config(config, images, split, usual))
    inside = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    if split and (listed := folder / "ImageSets" / "Main" / f"{split}.txt").is_file():
        names = [line.split()[0] for line in read_lines(listed) if line.strip()]
        return _read_files([folder / "Annotations" / f"{name}.xml" for name in names], images)
    if split:
        if split.lower() not in inside:
            raise ValueError(f"there is no split {split!r}; its folders are {sorted(inside)}")
        return _read_folder(inside[split.lower()], images, None, usual)
    if sequences := mot.sequences(folder):
        return Dataset(s for one in sequences for s in _read_sequence(one, images, len(sequences)))
    if any(map(pascal.recognises, _files(folder / "annotations", ".txt")[:1])):
        finder = ImageFinder(folder, images)
        return Dataset(FileSample(record, finder) for record in pascal.read_inria(folder.resolve()))
    for place in (folder, inside.get("annotations")):
        if place and (dataset := _read_files(_annotation_files(place), images)):
            return dataset
    for parent in (folder, folder / "labels"):
        for part in (parent / name for word in usual for name in (word, word.title())):
            if part.is_dir():
                return _read_folder(part, images, None, usual)
    return Dataset(yolo.read_folder(folder, images))


def _read_sequence(folder: Path, images: Path | None, count: int) -> Sequence[Sample]:
    if images and (count > 1 or (images / folder.name).is_dir()):
        images /= folder.name
    return mot.read(folder / "gt" / "gt.txt", images or folder)


def _annotation_files(folder: Path) -> list[Path]:
    texts = _files(folder, ".txt")
    if any(map(pascal.recognises, texts[:1])):
        return texts
    return _files(folder, ".json", ".xml") or _files(folder, ".csv", ".tsv")


def _read_files(files: list[Path], images: Path | None) -> Dataset:
    """Files that each describe one image are joined. One for a whole data set must stand alone."""
    parsed = [(file, _parse(file, images)) for file in files]
    wholes = [(file, read) for file, read in parsed if isinstance(read, Dataset)]
    singles = [(file, read) for file, read in parsed if isinstance(read, Record)]
    rivals = [*wholes, *{file.suffix.lower(): (file, read) for file, read in singles}.values()]
    if len(rivals) > 1:
        names = ", ".join(file.name for file, _ in rivals)
        raise DatasetError(f"{files[0].parent} holds several data sets; name one of {names}")
    return wholes[0][1] if wholes else _beside(singles, images)


def _beside(singles: Sequence[tuple[Path, Record]], images: Path | None) -> Dataset:
    if not singles:
        return Dataset([])
    finder = ImageFinder(singles[0][0].parent, images)
    return Dataset(FileSample(record, finder, file.stem) for file, record in singles)


def _files(folder: Path, *suffixes: str) -> list[Path]:
    files = folder.iterdir() if folder.is_dir() else ()
    wanted = (f for f in files if f.name.lower().endswith(suffixes) and f.name[0] != ".")
    return sorted(wanted, key=lambda file: natural_key(file.name))
