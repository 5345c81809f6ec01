"""The images of the study, each decoded once."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import hogscan
from hogscan.images import Pixels, find_images
from hogscan.threads import parallel_map

# The thesis tests on 200 of MIT's people. Neighbouring files often show one person, so the two
# parts are unbroken runs with a gap between them.
_MIT_TRAINING, _MIT_TEST = slice(-210), slice(-200, None)


@dataclass(frozen=True)
class Data:
    folder: Path
    every: int = 1
    """Above 1, only this share of the images is used: for trying out the study itself."""

    def people(self, source: str, part: str) -> list[Pixels]:
        """Crops with a person 96 px tall in the middle. `part` is "train" or "test"."""
        if source == "INRIA":
            return _images(self.folder / f"people/{part}-windows", self.every)
        crops = _images(self.folder / "people/mit-windows", 1)
        return crops[_MIT_TRAINING if part == "train" else _MIT_TEST][:: self.every]

    def backgrounds(self, part: str) -> list[Pixels]:
        return _images(self.folder / "backgrounds" / part, self.every)

    def scenes(self) -> hogscan.Dataset:
        return _dataset(self.folder / "people/test-scenes/annotations.json")[:: self.every]


_dataset = cache(hogscan.load_dataset)


@cache
def _images(folder: Path, every: int) -> list[Pixels]:
    return list(parallel_map(hogscan.load_image, find_images(folder)[::every]))
