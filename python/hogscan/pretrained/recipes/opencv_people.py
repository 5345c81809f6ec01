"""The two weight vectors of `hogscan.compat.opencv`.

Rebuild them with `python -m hogscan.pretrained.recipes.opencv_people DATA_FOLDER`.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from hogscan.compat.opencv import HOGDescriptor
from hogscan.compat.opencv.descriptor import WEIGHTS
from hogscan.datasets import Sample
from hogscan.files import atomic_write
from hogscan.images import to_rgb8
from hogscan.model import Component
from hogscan.pretrained.recipes import people, person_dalal
from hogscan.threads import parallel_map
from hogscan.training import Job, Lesson
from hogscan.training.design import blank_component
from hogscan.training.learner import Learner

LAYOUTS = {
    "default": HOGDescriptor(),
    "daimler": HOGDescriptor((48, 96), (16, 16), (8, 8), (8, 8), 9),
}
FALSE_ALARMS = 0.1
"""What `detectMultiScale` may find, by default, in each image that shows nobody."""


def build(data: Path, hog: HOGDescriptor, job: Job = Job(progress=True)) -> NDArray[np.float32]:
    """Learns from all the images; a refit without the validation part sets the bias."""
    training, validation = people.load(data)
    person = np.multiply(people.PERSON, hog.winSize[1] / people.WINDOW[1])
    component = blank_component(hog.descriptor, hog.winSize, person)
    blank = replace(person_dalal.blank(), descriptor=hog.descriptor, components=(component,))
    learner = Learner(blank, validation + training, Lesson(grey=people.GREY), job)
    vector = _by_columns(hog, learner.learn().components[0])
    hog.setSVMDetector(_by_columns(hog, learner.without(range(len(validation))).components[0]))
    vector[-1] -= _threshold(hog, [each for each in validation if not len(each.labels)])
    return vector


def _by_columns(hog: HOGDescriptor, component: Component) -> NDArray[np.float32]:
    blocks = component.weights.reshape(hog.descriptor.shape(hog.winSize)).swapaxes(0, 1)
    return np.append(blocks, np.float32(component.bias))


def _threshold(hog: HOGDescriptor, backgrounds: Sequence[Sample]) -> float:
    """The lowest `hitThreshold`, in steps of 0.05, that keeps to `FALSE_ALARMS`."""
    images = [to_rgb8(sample.load())[..., ::-1] for sample in backgrounds]
    threshold = 0.5

    def false_alarms(image: NDArray[np.uint8]) -> int:
        return len(hog.detectMultiScale(image, threshold - 0.05)[1])

    while threshold > -1 and np.mean(list(parallel_map(false_alarms, images))) <= FALSE_ALARMS:
        threshold -= 0.05
    return threshold


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    """Train both vectors afresh, from the people/ and backgrounds/ in DATA."""
    for name, hog in LAYOUTS.items():
        vector = build(data, hog)
        with atomic_write(WEIGHTS / f"{name}.npy") as temporary:
            np.save(temporary, vector)


if __name__ == "__main__":
    main()
