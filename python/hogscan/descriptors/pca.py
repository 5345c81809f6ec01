"""PCA-SIFT, one of the thesis's baselines."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hogscan import records
from hogscan._core import descriptor as _core
from hogscan.descriptors import stages
from hogscan.descriptors.base import Descriptor
from hogscan.descriptors.hog import checked_tone
from hogscan.descriptors.stages import Stage
from hogscan.images import ImageLike, load_image
from hogscan.records import Size, SizeLike

MAX_PATCH_PIXELS = 32 * 32
_PATCHES = 20_000
"""The most that `fit` keeps: some forty for each value of a default patch."""


@dataclass(frozen=True, kw_only=True, eq=False)
class PCASIFT(Descriptor):
    """Patches of gradients projected onto principal components (section 4.2.3). `fit` it first.

    cell: the pixels between patches. block: a patch's size in cells.
    components: how many are kept. Each block's coefficients are scaled to unit length.
    basis: what `fit` learned, as (components, height, width, dx and dy).

    colour, gamma and epsilon are as for `HOG`.
    """

    cell: SizeLike = 8
    block: SizeLike = 2
    components: int = 80
    colour: str = "rgb"
    gamma: str | None = "none"
    epsilon: float = 0.03
    basis: NDArray[np.float32] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self._settle(
            cell=records.size("cell", self.cell, 1, 32),
            block=records.size("block", self.block, 1, 32),
            **checked_tone(self.colour, self.gamma, self.epsilon),
        )
        width, height = self._patch()
        if width * height > MAX_PATCH_PIXELS:
            raise ValueError(f"cell and block make a patch of over {MAX_PATCH_PIXELS} pixels")
        self._settle(components=records.whole("components", self.components, 1, 2 * width * height))
        if self.basis is not None:
            shape = (self.components, height, width, 2)
            self._settle(basis=records.array("basis", self.basis, np.float32, shape, 1e6))

    def fit(self, images: NDArray[Any] | Iterable[ImageLike], seed: int = 0) -> "PCASIFT":
        """A copy with the basis of the patches in `images`, which are best crops of the object."""
        from sklearn.decomposition import PCA

        if isinstance(images, str | bytes):
            raise TypeError("fit takes a list or an array of images, not one path")
        patches = self._sample(images, np.random.default_rng(seed))
        if len(patches) <= self.components or not np.ptp(patches, axis=0).any():
            raise ValueError(
                f"{self.components} components need more patches than that, and varied ones; "
                f"these images hold {len(patches)}"
            )
        pca = PCA(self.components, svd_solver="covariance_eigh").fit(patches.astype(np.float64))
        return replace(self, basis=pca.components_.reshape(-1, *self._patch()[::-1], 2))

    def stages(self) -> Stage:
        if self.basis is None:
            raise ValueError("this PCASIFT has no basis yet: use PCASIFT().fit(images)")
        (width, height), (columns, rows) = cell, block = self._grid()
        by_cell = self.basis.reshape(-1, rows, height, columns, width, 2).swapaxes(2, 3)
        basis = by_cell.reshape(self.components, -1).astype(np.float64)
        projected = stages.projected(self._gradients(cell), block, basis)
        return stages.normalised(projected, [stages.l2(self.epsilon)])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PCASIFT) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[object, ...]:
        basis = None if self.basis is None else self.basis.tobytes()
        return tuple((records.fields(self) | {"basis": basis}).values())

    def _grid(self) -> tuple[Size, Size]:
        return records.pair(self.cell), records.pair(self.block)

    def _patch(self) -> Size:
        cell, block = self._grid()
        return cell[0] * block[0], cell[1] * block[1]

    def _gradients(self, size: Size) -> Stage:
        pixels = stages.derivatives(self.colour, str(self.gamma))
        return stages.grouped(pixels, size, records.pair(self.cell))

    def _sample(
        self, images: Iterable[ImageLike], rng: "np.random.Generator"
    ) -> NDArray[np.float32]:
        """An even sample of the images' patches, each of unit length, in bounded memory."""
        unit = stages.normalised(self._gradients(self._patch()), [stages.l2(self.epsilon)])
        extractor = _core.Extractor(json.dumps(unit.spec))
        kept, seen = np.empty((_PATCHES, len(unit.places)), np.float32), 0
        for image in images:
            patches = extractor.dense(load_image(image, any_range=True)).reshape(-1, kept.shape[1])
            # Reservoir sampling: the nth patch takes a random one of n slots, if that one exists.
            order = np.arange(seen, seen := seen + len(patches))
            slots = np.where(order < _PATCHES, order, rng.integers(order + 1))
            kept[slots[slots < _PATCHES]] = patches[slots < _PATCHES]
        return kept[:seen]
