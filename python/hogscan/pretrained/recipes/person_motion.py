"""`person`, followed by a motion expert and by support from the frame before."""

from dataclasses import replace
from pathlib import Path

from hogscan.datasets import Sample, load_dataset
from hogscan.detector import Detector
from hogscan.model import Calibration
from hogscan.motion import MBH, Persistence
from hogscan.training import Job
from hogscan.training.motion import MotionTrainer

TRAINER = MotionTrainer(descriptor=MBH(), cost=0.05, frames=900)
ABOUT = (
    "Its motion stage was trained on MOT16-09, MOT16-11 and PETS09-S2L1 "
    "(MOTChallenge; CC BY-NC-SA 3.0)."
)

_LEARNED, _HELD_OUT = 0.75, 0.78


def load(data: Path) -> tuple[list[Sample], list[Sample]]:
    """The start of each video, to learn from, and its end, which sets the expert's say."""
    samples = load_dataset(data / "video/train")
    shares = [((each.frame or 0) / len(each.sequence or ()), each) for each in samples]
    return (
        [each for share, each in shares if share < _LEARNED],
        [each for share, each in shares if share >= _HELD_OUT],
    )


def persistence(odds: Calibration) -> Persistence:
    """Settings chosen in log odds, on the scale of the model's scores."""
    unit, even = 1 / odds.slope, -odds.offset / odds.slope
    kept = (even - 2.5 * unit, even + 0.75 * unit)
    return Persistence(
        reach=5 * unit, newcomer=unit, kept=kept, fade=0.8 * unit, hidden_fade=0.14 * unit
    )


def build(data: Path, job: Job = Job(memory=2 * 10**9, progress=True)) -> Detector:
    """The scale of the scores stays `person`'s, and so do its calibration and threshold."""
    (person,) = Detector.pretrained("person").models
    model = TRAINER(person, *load(data), job)
    stages = (*model.stages, persistence(model.calibration))
    return Detector(replace(model, stages=stages, about=f"{person.about} {ABOUT}"))
