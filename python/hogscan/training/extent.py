"""How much of its crop an object fills, for users who give no margin.

Over many crops, backgrounds average out to the same features everywhere, and the object does not.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hogscan.descriptors import FHOG
from hogscan.images import ImageLike, load_image, to_rgb8
from hogscan.records import Size
from hogscan.threads import parallel_map

WHOLE = (1.0, 1.0)

_CELL = 4
_SIDE = 24
"""Crops are scaled to this many cells squared."""
_FEWEST, _MOST = 16, 300
_CLEAR = 0.2
"""The least contrast that shows an object. Crops of background stay below 0.15."""
_OUTLINE = 0.45
_OFF_CENTRE = 0.08
_LOOSE = 0.45
"""Above this share of the area, the whole crop serves as the object's box."""


def object_share(crops: Sequence[ImageLike], sizes: Sequence[Size]) -> tuple[float, float]:
    """The object's width and height over its crop's: `WHOLE`, unless it is clearly much less."""
    if len(crops) < _FEWEST:
        return WHOLE
    shape = np.median(sizes, axis=0)
    cells = (_SIDE * shape / np.sqrt(shape.prod())).round().clip(4, _SIDE**2 // 4)
    contrast = _contrast(crops[:: 1 + len(crops) // _MOST], *(_CELL * cells.astype(int)).tolist())
    if contrast.max() < _CLEAR:
        return WHOLE
    inside = contrast > _OUTLINE * contrast.max()
    across, down = inside.any(axis=0), inside.any(axis=1)
    if across.mean() * down.mean() > _LOOSE or not (_is_central(across) and _is_central(down)):
        return WHOLE
    return float(across.mean()), float(down.mean())


def _contrast(crops: Sequence[ImageLike], width: int, height: int) -> NDArray[np.float32]:
    """How far each cell's mean features lie from the border's, in variances between crops."""

    def scaled(crop: ImageLike) -> NDArray[np.uint8]:
        picture = Image.fromarray(to_rgb8(load_image(crop)))
        return np.asarray(picture.convert("L").resize((width, height)))

    features = FHOG(cell=_CELL).batch(np.stack(list(parallel_map(scaled, crops))))
    mean, variance = features.mean(axis=0), features.var(axis=0, ddof=1).sum(axis=-1)
    border = np.concatenate([mean[0], mean[-1], mean[:, 0], mean[:, -1]]).mean(axis=0)
    distance = np.square(mean - border).sum(axis=-1) - variance / len(crops)
    contrast: NDArray[np.float32] = distance / max(variance.mean(), 1e-6)
    return contrast


def _is_central(inside: NDArray[np.bool_]) -> bool:
    return bool(abs((np.flatnonzero(inside).mean() + 0.5) / len(inside) - 0.5) <= _OFF_CENTRE)
