"""Chapter 7: a coarse scan proposes, boxes are refined, and head, torso and legs judge them."""

from collections.abc import Sequence
from pathlib import Path

from hogscan.datasets import Sample
from hogscan.descriptors import FHOG
from hogscan.detector import Detector
from hogscan.fusion import Greedy
from hogscan.images import find_images
from hogscan.model import Model
from hogscan.pretrained.recipes import composed, people
from hogscan.rescoring import Shortlist
from hogscan.training import Job, Lesson
from hogscan.training.design import blank_component
from hogscan.training.held_out import calibrated, try_out
from hogscan.training.job import GIGABYTE
from hogscan.training.learner import Learner
from hogscan.training.parts import PartsTrainer

JOB = Job(memory=4 * GIGABYTE, progress=True)
PARTS = PartsTrainer(fusion="SSHC", shortlist=Shortlist(density=160, sure=-0.5))

_DESCRIPTOR = FHOG(cell=6, interpolate=True, gamma="sqrt")
_HEIGHT = 72
"""The scan sees a person at this height, and the parts see the same person at 96 px."""
_A_SHEET = 32
_ZOOMS = (1.1, 1.35)


def build(data: Path) -> Detector:
    split = people.load(data)
    training = scenes(data, split.training, JOB)
    model = PARTS(proposer(training, JOB), training, split.validation, JOB)
    return Detector(calibrated(model, try_out(model, split.validation, JOB))[0])


def proposer(training: Sequence[Sample], job: Job) -> Model:
    """The single template."""
    blank = Model(
        descriptor=_DESCRIPTOR,
        components=(
            blank_component(_DESCRIPTOR, (42, 84), (people.ASPECT_RATIO * _HEIGHT, _HEIGHT)),
        ),
        label=people.LABEL,
        floor=-1.2,
        fusion=(Greedy(iou=0.5, overlap=0.65),),
        scale_step=1.1,
        first_scale=people.PERSON[1] / _HEIGHT,
        padding=(13, 14),
        aspect_ratio=people.ASPECT_RATIO,
        about=composed.ABOUT,
    )
    return Learner(blank, training, Lesson(passes=2), job).learn()


def scenes(data: Path, training: Sequence[Sample], job: Job) -> list[Sample]:
    """Sheets of people, then backgrounds.

    Copies of a person lie side by side, so that a fold of the parts' training holds them all.
    """
    random = job.random("scenes")
    inria = [Path(sample.name) for sample in training if len(sample.labels)]
    mit = find_images(data / "people/mit-windows")
    empty = [sample for sample in training if not len(sample.labels)]
    sheets = []
    for crops in _runs(inria):
        sheets += [composed.sheet(crops, _ZOOMS, random) for _ in range(3)]
        # At twice the size, a person's legs or torso raise false alarms.
        sheets.append(composed.sheet(crops[: _A_SHEET // 2], (2, 2.8), random))
    sheets += [composed.sheet(crops, _ZOOMS, random) for crops in _runs(mit)]
    sheets += [composed.sheet(crops, (1.1, 1.5), random, upright=False) for crops in _runs(inria)]
    varied = [(each, composed.background(Path(each.name), random)) for each in empty]
    return sheets + [sample for pair in varied for sample in pair]


def _runs(paths: list[Path]) -> list[list[Path]]:
    return [paths[first : first + _A_SHEET] for first in range(0, len(paths), _A_SHEET)]
