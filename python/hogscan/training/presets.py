"""The windows and descriptors that the thesis found best for ten classes (Table 4.2)."""

from typing import NamedTuple

from hogscan import records
from hogscan.descriptors import HOG
from hogscan.records import Size


class Preset(NamedTuple):
    descriptor: HOG
    window: Size
    width: int | None = None
    height: int | None = None
    """The table gives one side of the object in its window; the boxes give the other."""


def _signed(norm: str) -> HOG:
    return HOG(bins=18, signed=True, gamma="sqrt", norm=norm)


PRESETS = {
    "person": Preset(HOG(gamma="sqrt"), (64, 128), height=96),
    "car": Preset(_signed("L1-sqrt"), (104, 56), height=48),
    "motorbike": Preset(_signed("L1-sqrt"), (120, 80), width=112),
    "bus": Preset(_signed("L1-sqrt"), (120, 80), height=64),
    "bicycle": Preset(_signed("L2-Hys"), (104, 64), width=96),
    "cow": Preset(_signed("L2-Hys"), (128, 80), width=96),
    # The table's 104×60 is not whole cells.
    "sheep": Preset(_signed("L2-Hys"), (104, 64), height=56),
    "horse": Preset(HOG(norm="L1-sqrt"), (128, 80), width=96),
    "cat": Preset(HOG(norm="L1-sqrt"), (96, 56), height=56),
    "dog": Preset(HOG(norm="L1-sqrt"), (96, 56), height=56),
}

CHOICES = tuple(
    HOG(gamma=gamma, norm=norm, bins=bins, signed=bins == 18)
    for bins in (9, 18)
    for gamma in ("none", "sqrt")
    for norm in ("L2-Hys", "L1-sqrt")
)
"""What section 4.6 advises trying for a new class."""


def preset(name: str) -> Preset:
    return PRESETS[records.choice("the preset", name, PRESETS)]
