"""A sequence of labelled images."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hogscan.boxes import DEFAULT_LABEL
from hogscan.datasets.sample import ANY_LABEL, Sample
from hogscan.errors import DatasetError
from hogscan.images import ImageLike


class Dataset(Sequence[Sample]):
    """Samples in a fixed order. A slice, an index list or a mask gives a smaller data set."""

    def __init__(
        self,
        samples: Iterable[Sample],
        *,
        name: str = "the data set",
        category_ids: Mapping[str, int] | None = None,
    ) -> None:
        self._samples = [_named(sample, index) for index, sample in enumerate(samples)]
        self.name = name
        self.category_ids = dict(category_ids or {})
        """COCO's id of each label."""
        to_find = {label for s in self._samples for label in s.labels[~s._ignore].tolist()}
        self.labels: tuple[str, ...] = tuple(sorted(to_find - {ANY_LABEL}))
        """The labels of the objects, sorted. A subset keeps those of the whole."""

    @classmethod
    def from_arrays(
        cls,
        images: Iterable[ImageLike],
        boxes: Iterable[ArrayLike],
        labels: str | Iterable[ArrayLike] = DEFAULT_LABEL,
        ignore: Iterable[ArrayLike] | None = None,
    ) -> Self:
        """A data set from images (arrays, PIL images or paths) and each one's n×4 boxes.

        `labels` is one label for all or, like `ignore`, an entry for each image.
        """
        images, boxes = list(images), list(boxes)
        names = [labels] * len(images) if isinstance(labels, str) else list(labels)
        flags = [False] * len(images) if ignore is None else list(ignore)
        for what, entries in (("boxes", boxes), ("labels", names), ("ignore", flags)):
            if len(entries) != len(images):
                raise DatasetError(f"{len(images)} images, but {what} has {len(entries)} entries")
        samples = []
        for index, image in enumerate(images):
            try:
                samples.append(Sample(image, boxes[index], names[index], flags[index]))
            except ValueError as error:
                raise DatasetError(f"image {index}: {error}") from None
        return cls(samples)

    def __len__(self) -> int:
        return len(self._samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self._samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(
        self, index: slice | Sequence[int] | NDArray[np.integer | np.bool_]
    ) -> Self: ...
    def __getitem__(
        self, index: int | slice | Sequence[int] | NDArray[np.integer | np.bool_]
    ) -> Sample | Self:
        if isinstance(index, int | np.integer):
            return self._samples[index]
        rows = np.arange(len(self))[index if isinstance(index, slice) else list(index)]
        return self._with([self._samples[row] for row in rows.tolist()])

    def __add__(self, other: "Dataset") -> "Dataset":
        ids = self.category_ids if self.category_ids == other.category_ids else None
        return Dataset([*self, *other], name=f"{self.name} and {other.name}", category_ids=ids)

    def counts(self) -> dict[str, int]:
        """How many objects of each label there are to find."""
        counts = Counter(label for s in self for label in s.labels[~s.ignore].tolist())
        return {label: counts[label] for label in self.labels}

    def ignoring_below(self, min_height: float) -> Self:
        """This data set, with objects shorter than `min_height` pixels as ignore regions."""
        return self._with([sample.ignoring_below(min_height) for sample in self])

    def check_label(self, label: str) -> None:
        """Raises an error, listing the labels that exist, unless `label` is one."""
        if label not in self.labels:
            known = ", ".join(map(repr, self.labels))
            has = f"its labels are {known}" if known else "it has no labelled objects"
            raise DatasetError(f"{self.name}: there is no label {label!r}; {has}")

    def check_images(self) -> None:
        """Raises an error for the first image that is missing, before long work meets it."""
        for sample in self:
            sample.check_image()

    def __repr__(self) -> str:
        return f"Dataset({len(self)} images, labels={self.labels})"

    def _with(self, samples: list[Sample]) -> Self:
        changed = copy.copy(self)
        changed._samples = samples
        return changed


def _named(sample: Sample, index: int) -> Sample:
    if not isinstance(sample, Sample):
        raise TypeError(
            f"a data set holds samples, not {type(sample).__name__}; "
            "see load_dataset and Dataset.from_arrays"
        )
    if not sample.name:
        sample = copy.copy(sample)
        sample.name = f"image {index}"
    return sample
