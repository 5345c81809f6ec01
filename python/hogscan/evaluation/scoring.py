"""Scoring detections against a data set."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hogscan import pretrained
from hogscan.boxes import DEFAULT_LABEL, Detections
from hogscan.datasets import ANY_LABEL, Dataset, Sample, as_dataset
from hogscan.errors import DatasetError
from hogscan.evaluation import saved
from hogscan.evaluation.matching import Rows, match
from hogscan.evaluation.report import Report
from hogscan.evaluation.running import Detects, run
from hogscan.files import PathLike


def evaluate(
    detector: Detects | PathLike | saved.InMemory,
    dataset: Iterable[Sample] | PathLike,
    *,
    label: str | None = None,
    iou: float = 0.5,
    aspect_ratio: float | Literal["detector"] | None = "detector",
    progress: bool = False,
    **options: Any,
) -> Report:
    """Scores a detector, or saved detections from any tool, against `dataset`.

    `label` keeps to one of the data set's labels. A detection needs an overlap of `iou` to count.
    `aspect_ratio` first sets every box's width to that share of its height, as is usual (0.41)
    for people; by default it is the detector's own, and None leaves the boxes alone.
    `options` go to the detector.
    """
    if not 0 < iou <= 1:
        raise ValueError(f"iou must be above 0 and at most 1, not {iou}")
    if aspect_ratio == "detector":
        aspect_ratio = detector.aspect_ratio if isinstance(detector, Detects) else None
    if aspect_ratio is not None and not 0 < aspect_ratio < math.inf:
        raise ValueError(f"aspect_ratio must be above 0, not {aspect_ratio}")
    dataset = as_dataset(dataset, held_out=True)
    if label is not None:
        dataset.check_label(label)
    if not dataset or not dataset.labels:
        raise DatasetError(f"{dataset.name}: there are no objects to find")

    objects, regions = _truth(dataset)
    if isinstance(detector, Detects):
        sources = _pair_labels(detector.labels, dataset, label, tolerated=())
        found = _detect(detector, dataset, progress, options)
    else:
        found = _load(detector, dataset, options)
        sources = _pair_labels(
            np.unique(found.labels).tolist(), dataset, label, dataset.category_ids
        )
        # A file does not tell which labels were looked for, so every one counts.
        sources = {name: sources.get(name, name) for name in ([label] if label else dataset.labels)}

    matches = {}
    for name, source in sources.items():
        own = found.take(found.labels == source)
        matches[name] = match(
            own._replace(labels=np.full(len(own.labels), name)),
            objects.take(objects.labels == name),
            regions.take(np.isin(regions.labels, (name, ANY_LABEL))),
            iou,
            aspect_ratio,
        )
    if not any(len(each.objects.xyxy) for each in matches.values()):
        raise DatasetError(f"{dataset.name}: there are no objects to find of {list(matches)}")
    return Report(dataset, matches, getattr(detector, "threshold", None))


def _truth(dataset: Dataset) -> tuple[Rows, Rows]:
    """The objects, and the ignore regions."""
    ignore = np.concatenate([sample.ignore for sample in dataset])
    truth = Rows.join(
        [s.xyxy for s in dataset], [s.labels for s in dataset], [np.zeros(len(ignore))]
    )
    return truth.take(~ignore), truth.take(ignore)


def _detect(detector: Detects, dataset: Dataset, progress: bool, options: dict[str, Any]) -> Rows:
    found: Iterable[Detections] = run(detector, dataset, options)
    if progress:
        from tqdm import tqdm

        found = tqdm(found, "Evaluating", len(dataset), leave=False, unit="image", disable=None)
    return saved.from_memory(found, dataset)


def _load(
    source: PathLike | saved.InMemory,
    dataset: Dataset,
    options: dict[str, Any],
) -> Rows:
    if options:
        raise TypeError(f"{', '.join(options)}: only a detector takes options, not its results")
    if isinstance(source, str | os.PathLike):
        if os.fspath(source).endswith(".hogscan") or _is_bundled(source):
            raise DatasetError(f"{source} is a model, not saved detections; open it as a Detector")
        return saved.from_file(Path(source), dataset)
    return saved.from_memory(source, dataset)


def _is_bundled(name: PathLike) -> bool:
    return name in pretrained.names() and not Path(name).exists()


def _pair_labels(
    offered: Iterable[str], dataset: Dataset, label: str | None, tolerated: Iterable[str]
) -> dict[str, str]:
    """For each label to score, what the detections call it.

    `tolerated` labels are the data set's own, though it has no objects of them.
    """
    offered = list(dict.fromkeys(offered))
    if len(offered) == 1 and (label or len(dataset.labels) == 1):
        target, only = label or dataset.labels[0], offered[0]
        if only == DEFAULT_LABEL or only not in (*dataset.labels, *tolerated):
            return {target: only}
    if label is not None:
        if offered and label not in offered:
            raise DatasetError(f"no detection can have the label {label!r}; theirs are {offered}")
        return {label: label}
    for name in offered:
        if name not in tolerated:
            dataset.check_label(name)
    return {name: name for name in offered if name in dataset.labels}
