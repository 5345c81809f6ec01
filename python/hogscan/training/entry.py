"""`train` and `train_windows`: from the user's data to a detector, with nothing to set."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Unpack

import numpy as np

from hogscan import records
from hogscan.boxes import DEFAULT_LABEL
from hogscan.datasets import Dataset, Sample, as_dataset
from hogscan.errors import DatasetError
from hogscan.files import PathLike
from hogscan.model import Model
from hogscan.records import Size, SizeLike
from hogscan.training import extent, survey
from hogscan.training.course import teach
from hogscan.training.design import beyond_reach, design
from hogscan.training.options import Options, Plan, plan
from hogscan.training.results import Outcome, TrainedDetector, describe_odd
from hogscan.training.search import search
from hogscan.training.windows import Images, background_samples, listed, window_sample


class OddBoxWarning(UserWarning):
    """Some boxes were left out of training."""


class _Task(NamedTuple):
    blank: Model
    samples: list[Sample]
    odd_boxes: tuple[survey.OddBox, ...]


def train(
    data: Dataset | PathLike,
    label: str | Iterable[str] | None = None,
    *,
    negatives: Images | None = None,
    validation: Dataset | PathLike | None = None,
    **options: Unpack[Options],
) -> TrainedDetector:
    """A detector for `label`, for several labels, or by default for all those in `data`.

    Every object of a label must be boxed, for the rest of each image is taken as background.
    negatives: more images, without any of the objects.
    validation: the images on which to set scores and threshold; by default some of `data`.

    See `Options` for the rest. The result's `summary()` says how good it is.
    """
    chosen, dataset = plan(options), as_dataset(data)
    if label is None:
        label = [name for name, count in dataset.counts().items() if count]
    labels = [label] if isinstance(label, str) else list(dict.fromkeys(label))
    if not labels:
        raise DatasetError(f"{dataset.name}: there are no labelled objects to learn")
    held_out = None if validation is None else as_dataset(validation, held_out=True)
    _check(dataset, labels)
    if held_out is not None:
        _check(held_out, labels)
    samples = [*dataset, *background_samples([] if negatives is None else negatives)]
    sizes = survey.image_sizes(samples)
    # Every label is looked over first, so that no fault comes to light after hours of work.
    tasks = [_prepare(name, samples, sizes, chosen) for name in labels]
    return _detector([_learn(task, list(held_out or ()), chosen) for task in tasks])


def train_windows(
    positives: Images,
    backgrounds: Images,
    label: str = DEFAULT_LABEL,
    *,
    margin: SizeLike | None = None,
    **options: Unpack[Options],
) -> TrainedDetector:
    """A detector from crops with one object in the middle of each, and images without any.

    Each is a folder, or a list of paths, PIL images or arrays.
    margin: the pixels between a crop's edges and its object, as one number or (x, y). By
        default the whole crop is the object, unless the crops show that it is much smaller.

    See `Options` for the rest.
    """
    chosen, (x, y) = (
        plan(options),
        records.size("margin", 0 if margin is None else margin, 0, 2**20),
    )
    crops, empty = listed(positives), background_samples(backgrounds)
    if not crops or not empty:
        raise DatasetError("training needs at least one positive and one background image")
    sizes = [Sample(crop).size() for crop in crops]
    share = extent.object_share(crops, sizes) if margin is None else None
    objects = np.subtract(sizes, (2 * x, 2 * y)) * (share or extent.WHOLE)
    if objects.min() <= 0:
        width, height = sizes[objects.min(axis=1).argmin()]
        raise ValueError(f"a margin of {margin} leaves nothing of a {width}×{height} crop")
    if (window := chosen.wishes.window) and not chosen.wishes.room:
        room = tuple(window * np.median(objects / sizes, axis=0))
        chosen = replace(chosen, wishes=replace(chosen.wishes, room=room))
    shown = [window_sample(*each, label) for each in zip(crops, sizes, objects, strict=True)]
    samples, sizes = list(Dataset(shown + empty)), sizes + survey.image_sizes(empty)
    outcome = _learn(_prepare(label, samples, sizes, chosen), [], chosen)
    return _detector([replace(outcome, crop_share=share)])


def _check(dataset: Dataset, labels: Sequence[str]) -> None:
    for label in labels:
        dataset.check_label(label)
        if not any(len(sample.objects(label)) for sample in dataset):
            raise DatasetError(f"{dataset.name}: these images have no object labelled {label!r}")
    dataset.check_images()


def _prepare(label: str, samples: list[Sample], sizes: list[Size], chosen: Plan) -> _Task:
    samples, odd = survey.set_aside(samples, label, lambda i, boxes: survey.broken(boxes, sizes[i]))
    boxes = [sample.objects(label) for sample in samples]
    if not len(objects := np.concatenate(boxes)):
        raise DatasetError(f"no box of {label!r} can be used. {describe_odd(tuple(odd))}")
    context = survey.context(objects, np.repeat(sizes, [len(each) for each in boxes], axis=0))
    blank = design(label, objects, context, chosen.wishes)
    samples, unlike = survey.set_aside(samples, label, lambda _, boxes: beyond_reach(blank, boxes))
    if len(unlike) == len(objects):
        raise DatasetError(f"no box of {label!r} suits the window. {describe_odd(tuple(unlike))}")
    return _Task(blank, samples, (*odd, *unlike))


def _learn(task: _Task, validation: list[Sample], chosen: Plan) -> Outcome:
    blank, samples, odd_boxes = task
    lesson = replace(chosen.lesson, grey=survey.grey_share(samples, blank.label))
    blank, tried = search(blank, samples, lesson, chosen.job) if chosen.search else (blank, [])
    outcome = teach(blank, samples, validation, chosen.trainers, lesson, chosen.job)
    return replace(outcome, odd_boxes=odd_boxes, search=tuple(tried))


def _detector(outcomes: Sequence[Outcome]) -> TrainedDetector:
    if odd := tuple(box for outcome in outcomes for box in outcome.odd_boxes):
        warnings.warn(describe_odd(odd), OddBoxWarning, stacklevel=3)
    return TrainedDetector(*(outcome.model for outcome in outcomes), outcomes=tuple(outcomes))
