"""For small machines and many streams: a very coarse scan, and one quick look at its hits."""

from pathlib import Path

from hogscan.detector import Detector
from hogscan.pretrained.recipes import cascade


def build(data: Path) -> Detector:
    return cascade.build(cascade.blank((20, 44), 36), (cascade.GLANCE,), data)
