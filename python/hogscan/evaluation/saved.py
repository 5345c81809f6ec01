"""Detections that any tool has saved: JSON Lines, COCO results, CSV and MOTChallenge's."""

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from hogscan.boxes import DEFAULT_LABEL, Detections, as_boxes
from hogscan.datasets import Dataset
from hogscan.datasets.formats import coco, mot
from hogscan.datasets.parsing import (
    Place,
    label_text,
    number,
    read_json,
    read_lines,
    text,
    whole_number,
)
from hogscan.datasets.record import Box
from hogscan.datasets.table import has_header, read_table
from hogscan.errors import DatasetError
from hogscan.evaluation.lookup import Lookup
from hogscan.evaluation.matching import Rows

# The sample's index, then the box, label and score. No box means an image with nothing found.
Entry: TypeAlias = tuple[int | None, Box | None, str, float]
InMemory: TypeAlias = Iterable[Detections] | Iterable[tuple[Any, Any]] | Mapping[Any, Detections]
"""One `Detections` for each sample, or a mapping or pairs with images' names or COCO ids."""


def from_file(path: Path, dataset: Dataset) -> Rows:
    with Place(path):
        entries = list(_read(path, dataset, Lookup(dataset)))
    strays = sum(entry[0] is None for entry in entries)
    if entries and strays == len(entries):
        raise DatasetError(
            f"{path}: none of its images is in {dataset.name}, such as {dataset[0].name!r}"
        )
    if strays:
        message = f"{path}: left out {strays:,} records of images that are not in {dataset.name}"
        warnings.warn(message, stacklevel=4)
    kept = [entry for entry in entries if entry[0] is not None and entry[1] is not None]
    image, xyxy, labels, scores = ([entry[column] for entry in kept] for column in range(4))
    return Rows(
        np.array(image, np.intp),
        as_boxes(np.array(xyxy, np.float64)),
        np.array(labels, np.str_),
        np.array(scores, np.float64),
    )


def from_memory(found: InMemory, dataset: Dataset) -> Rows:
    each: list[Any] = list(found.items() if isinstance(found, Mapping) else found)
    if isinstance(found, Mapping) or (each and all(isinstance(one, tuple) for one in each)):
        each = _by_sample(each, dataset)
    # A batch's `Failure` answers this question with its own error.
    if not all(hasattr(one, "scores") and isinstance(one, Detections) for one in each):
        raise TypeError("evaluate takes a detector, a file of detections, or Detections objects")
    if len(each) != len(dataset):
        raise DatasetError(f"{len(dataset)} images need as many Detections, not {len(each)}")
    return Rows.join([d.xyxy for d in each], [d.labels for d in each], [d.scores for d in each])


def _by_sample(pairs: Iterable[tuple[Any, Any]], dataset: Dataset) -> list[Any]:
    lookup, each = Lookup(dataset), [Detections()] * len(dataset)
    for key, detections in pairs:
        index = lookup.by_id(key) if isinstance(key, int) else lookup.by_name(str(key))
        if index is None:
            raise DatasetError(f"{dataset.name}: there is no image {key!r:.200}")
        each[index] = detections
    return each


def _read(path: Path, dataset: Dataset, lookup: Lookup) -> Iterator[Entry]:
    if path.is_dir():
        if not lookup.sequences:
            raise ValueError("a folder of detections is MOTChallenge's, but the data is not video")
        for name in lookup.sequences:
            choices = (path / f"{name}.txt", path / name / "det/det.txt", path / "det/det.txt")
            file = next((file for file in choices if file.exists()), choices[0])
            yield from _mot(file, name, lookup)
        return
    lines = read_lines(path)
    first = next(filter(None, map(str.strip, lines)), "")
    if first.startswith("["):
        yield from _coco(path, read_json(path), dataset, lookup)
    elif first.startswith("{"):
        yield from _json_lines(path, lines, lookup)
    elif lookup.sequences and mot.first_row(lines) is not None and not has_header(lines):
        yield from _mot(path, str(path.resolve()), lookup)
    elif first:
        yield from _csv(path, lookup)


def _json_lines(path: Path, lines: list[str], lookup: Lookup) -> Iterator[Entry]:
    seen = set()
    with Place(path) as place:
        for count, line in enumerate(lines, 1):
            if not line.strip():
                continue
            place.record = f"line {count}"
            record = json.loads(line)
            index = _sample_of(record, lookup)
            if index is not None and "error" in record:
                raise ValueError(f"detection failed on {record['image']}: {record['error']}")
            if index is not None and index in seen:
                raise ValueError(f"{record['image']} has a record already")
            seen.add(index)
            boxes, scores = ([], []) if "error" in record else (record["boxes"], record["scores"])
            labels = record.get("labels") or [DEFAULT_LABEL] * len(boxes)
            if not len(boxes) == len(scores) == len(labels):
                raise ValueError("the numbers of boxes, scores and labels differ")
            if not boxes:
                yield index, None, "", 0
            for box, label, score in zip(boxes, labels, scores, strict=True):
                if len(box) != 4:
                    raise ValueError(f"a box is {box!r:.60}, not x0, y0, x1, y1")
                edges = [number(edge, "a box's edge") for edge in box]
                yield index, edges, label_text(label, "a label"), number(score, "a score")


def _coco(path: Path, results: Any, dataset: Dataset, lookup: Lookup) -> Iterator[Entry]:
    labels = {str(category): label for label, category in dataset.category_ids.items()}
    with Place(path) as place:
        for count, result in enumerate(results):
            place.record = f"result {count}"
            name, category = result.get("file_name"), coco.id_key(result["category_id"])
            index = lookup.by_name(name) if name else lookup.by_id(result["image_id"])
            label = result.get("category_name") or labels.get(category, category)
            box, score = coco.read_box(result), number(result["score"], "score")
            yield index, box, label_text(label, "the category"), score


def _csv(path: Path, lookup: Lookup) -> Iterator[Entry]:
    with Place(path) as place:
        for box, cells in read_table(place):
            # An apostrophe keeps a label such as "=1" from being a formula in a spreadsheet.
            label = cells.get("label", "").removeprefix("'") or DEFAULT_LABEL
            score = number(cells["score"], "score") if box else 0
            yield _sample_of(cells, lookup), box, label_text(label, "the label"), score


def _mot(path: Path, source: str, lookup: Lookup) -> Iterator[Entry]:
    with Place(path) as place:
        for frame, box, rest in mot.read_rows(place):
            score = number(rest[0] if rest else None, "the score")
            yield lookup.by_frame(source, frame), box, DEFAULT_LABEL, score


def _sample_of(record: Mapping[str, Any], lookup: Lookup) -> int | None:
    name, frame = text(record["image"], "image"), record.get("frame")
    if frame in (None, "") or not lookup.sequences:
        return lookup.by_name(name)
    return lookup.by_frame(name, whole_number(frame, "frame"))
