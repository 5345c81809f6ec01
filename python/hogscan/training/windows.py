"""Cropped positives and background images, as ordinary annotated samples."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from hogscan.boxes import from_centres
from hogscan.datasets import ANY_LABEL, Sample
from hogscan.errors import DatasetError
from hogscan.files import PathLike
from hogscan.images import ImageLike, find_images, is_one_image
from hogscan.records import Size

Images: TypeAlias = PathLike | Iterable[ImageLike]
"""A folder of images, or any number of paths, PIL images or arrays."""


def listed(images: Images) -> list[ImageLike]:
    if is_one_image(images):
        return [images]  # type: ignore[list-item]
    if not isinstance(images, str | os.PathLike):
        return list(images)
    if not Path(images).is_dir():
        raise DatasetError(f"{images}: not a folder")
    if not (paths := find_images(images)):
        raise DatasetError(f"{images}: there are no images in this folder")
    return list(paths)


def window_sample(image: ImageLike, whole: Size, size: ArrayLike, label: str) -> Sample:
    """A crop of the size `whole`, with an object of `size` in its middle.

    Other objects may stand around it unlabelled, so all around it are ignore regions.
    """
    box = from_centres(np.divide(whole, 2), size)
    far = np.tile([-whole[0], -whole[1], 2.0 * whole[0], 2.0 * whole[1]], (4, 1))
    far[range(4), [2, 3, 0, 1]] = box
    return Sample(image, [box, *far], [label, *[ANY_LABEL] * 4], [False, *[True] * 4])


def background_samples(images: Images) -> list[Sample]:
    return [Sample(image) for image in listed(images)]
