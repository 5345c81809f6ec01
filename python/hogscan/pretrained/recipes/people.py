"""The training data that the person models share, and its fixed validation split."""

import re
import zlib
from pathlib import Path
from typing import NamedTuple

from hogscan.datasets import Sample
from hogscan.training.windows import background_samples, listed, window_sample

LABEL = "person"
ASPECT_RATIO = 0.41
CROP = (96, 160)
WINDOW = (64, 128)
PERSON = (96 * ASPECT_RATIO, 96.0)
"""A person's size in the window, and in the training crops."""
GREY = 0.55
"""The share of the backgrounds that have no colour."""
ABOUT = (
    "Trained on windows of the INRIA Person set (Dalal and Triggs; for research), and on "
    "photographs from BSDS500, haarcascade-negatives and Caltech Pedestrians that are "
    "model-labelled as showing nobody."
)

_VALIDATION_SHARE = 0.2


class Split(NamedTuple):
    training: list[Sample]
    validation: list[Sample]


def load(data: Path, seed: int = 0) -> Split:
    """People's windows, then backgrounds. Images from one photograph or drive stay together."""
    paths = listed(data / "people/train-windows")
    people = [window_sample(path, CROP, PERSON, LABEL) for path in paths]
    split = Split([], [])
    for sample in people + background_samples(data / "backgrounds/train"):
        draw = zlib.crc32(f"{seed} {source(sample.name)}".encode()) / 2**32
        (split.validation if draw < _VALIDATION_SHARE else split.training).append(sample)
    return split


def source(path: str) -> str:
    """crop001072a and crop001072c give crop001072; a street frame gives its video."""
    return re.sub(r"(?<=\d)[a-z]$|_I\d+$", "", Path(path).stem)
