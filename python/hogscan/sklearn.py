"""Descriptors as a scikit-learn transformer."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hogscan import records
from hogscan.descriptors import HOG, Descriptor, Features
from hogscan.images import load_image
from hogscan.records import SizeLike

_SETTINGS = ("cell", "block", "bins", "signed", "norm", "gamma", "colour")


class HOGTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each image into one row of float32 features, on all cores.

    X is an N×H×W or N×H×W×C array, a list of arrays, paths or PIL images of one size, or a table
    with one flattened image a row.

    descriptor: any of hogscan's; `HOG()` unless given.
    image_shape: (height, width) or (height, width, channels) of a flattened image, of which one
        may be -1. Without it, a row is a square grey image.
    cell, block, bins, signed, norm, gamma, colour: where given, they replace the descriptor's
        own settings, so that a search can vary them.

    Fitting learns nothing but the images' size. It sets `descriptor_`, and `window_`, which is
    that size as (width, height): the two arguments that `Detector.from_linear` needs.
    """

    def __init__(
        self,
        descriptor: Descriptor | None = None,
        *,
        image_shape: tuple[int, ...] | None = None,
        cell: SizeLike | None = None,
        block: SizeLike | None = None,
        bins: int | None = None,
        signed: bool | None = None,
        norm: str | None = None,
        gamma: str | None = None,
        colour: str | None = None,
    ) -> None:
        self.descriptor = descriptor
        self.image_shape = image_shape
        self.cell = cell
        self.block = block
        self.bins = bins
        self.signed = signed
        self.norm = norm
        self.gamma = gamma
        self.colour = colour

    def fit(self, X: Any, y: Any = None) -> Self:
        descriptor = self._descriptor()
        first = load_image(self._images(X, reset=True)[0], any_range=True)
        self._n_features_out = descriptor(first).size
        self.descriptor_, self.window_ = descriptor, (first.shape[1], first.shape[0])
        return self

    def transform(self, X: Any) -> Features:
        check_is_fitted(self, "window_")
        images = self._images(X, reset=False)
        height, width = load_image(images[0], any_range=True).shape[:2]
        if (width, height) != self.window_:
            fitted = "{}×{}".format(*self.window_)
            raise ValueError(f"these images are {width}×{height}, but it was fitted to {fitted}")
        return self.descriptor_.batch(images).reshape(len(images), -1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Without a shape, most tables hold no images.
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _descriptor(self) -> Descriptor:
        base: Any = HOG() if self.descriptor is None else self.descriptor
        records.member("descriptor", base, Descriptor)
        changes = {name: value for name in _SETTINGS if (value := getattr(self, name)) is not None}
        if unknown := changes.keys() - records.fields(base).keys():
            raise ValueError(f"{type(base).__name__} has no setting {', '.join(sorted(unknown))}")
        return dataclasses.replace(base, **changes)  # type: ignore[no-any-return]

    def _images(self, X: Any, reset: bool) -> NDArray[Any] | list[Any]:
        if isinstance(X, str | bytes):
            raise TypeError("X is a list or an array of images, not one path")
        if isinstance(X, Iterator):
            raise TypeError("X is read more than once, so make a list of this iterator")
        if not _is_table(X):
            images = X if isinstance(X, np.ndarray) and X.dtype.kind in "biuf" else list(X)
            if not len(images):
                raise ValueError("X holds no images")
            return images
        rows: NDArray[Any] = validate_data(self, X, reset=reset)
        length, side = rows.shape[1], math.isqrt(rows.shape[1])
        shape = (side, side) if self.image_shape is None else self.image_shape
        try:
            return rows.reshape(len(rows), *shape)
        except ValueError:
            wanted = "a square image" if self.image_shape is None else f"an image of shape {shape}"
            raise ValueError(
                f"a row of {length} values is not {wanted}: give the right image_shape"
            ) from None


def _is_table(X: Any) -> bool:
    """Whether X holds rows of numbers, or numbers, rather than images."""
    if hasattr(X, "shape"):
        return len(X.shape) == 2 or (len(X.shape) == 1 and _holds_numbers(X))
    return _is_table(np.asarray(X)) if hasattr(X, "__array__") else _holds_numbers(X)


def _holds_numbers(items: Any) -> bool:
    first = np.asarray(next(iter(items), None))
    return first.ndim < 2 and first.dtype.kind in "biufc"
