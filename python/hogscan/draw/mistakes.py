"""A sheet of a detector's worst mistakes."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from hogscan import records
from hogscan.boxes import centres, from_centres, sizes
from hogscan.draw import layout
from hogscan.images import to_rgb8
from hogscan.threads import parallel_map

if TYPE_CHECKING:
    from hogscan.evaluation import Mistake, Report

_TILE = 160
_COLUMNS = 6
_CONTEXT = 1.6
_GREY = (170, 170, 170)


def draw_errors(report: "Report", count: int = 12) -> Image.Image:
    """The `count` worst misses and the `count` most confident false alarms, each in red.

    The other labelled objects around them are green, and ignore regions are grey.
    """
    count = records.whole("count", count, 1, 1000)
    kinds = {"Misses": report.misses(count), "False alarms": report.false_alarms(count)}
    if report.threshold is not None:
        kinds = {f"{kind} (the threshold is {report.threshold:.2f})": kinds[kind] for kind in kinds}
    return layout.tiled([_section(*each) for each in kinds.items()], 1, layout.GAP)


def _section(title: str, mistakes: Sequence["Mistake"]) -> Image.Image:
    width = _COLUMNS * (_TILE + layout.GAP) - layout.GAP
    tiles = list(parallel_map(_tile, mistakes)) or [
        layout.captioned(Image.new("RGB", (_TILE, 0)), "none")
    ]
    sheet = layout.tiled(tiles, _COLUMNS)
    wide = Image.new("RGB", (width, sheet.height), layout.PAPER)
    wide.paste(sheet)
    return layout.captioned(wide, title, size=17)


def _tile(mistake: "Mistake") -> Image.Image:
    sample, box, label, score = mistake
    image = Image.fromarray(to_rgb8(sample.load()))
    side = float(np.clip(_CONTEXT * sizes(box).max(), 16, 4 * max(image.size)))
    view = from_centres(centres(box), (side, side)).ravel()
    # Shrinking first, by a whole factor, keeps large objects free of aliasing.
    shrink = max(1, int(side / _TILE))
    tile = image.reduce(shrink).transform(
        (_TILE, _TILE), Image.Transform.EXTENT, (view / shrink).tolist(), Image.Resampling.BILINEAR
    )
    corner, zoom = view[[0, 1, 0, 1]], _TILE / side
    for other, ignored in zip(sample.xyxy, sample.ignore, strict=True):
        layout.outline(tile, (other - corner) * zoom, _GREY if ignored else layout.GREEN)
    layout.outline(tile, (box - corner) * zoom, layout.RED, 2)
    verdict = "never found" if score is None else f"{score:.2f}"
    return layout.captioned(tile, PurePath(sample.name).name, f"{label}: {verdict}", size=12)
