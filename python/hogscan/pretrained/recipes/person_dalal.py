"""The thesis's detector: R-HOG, a linear SVM, a dense scan, and mean shift."""

from pathlib import Path

from hogscan.descriptors import HOG
from hogscan.detector import Detector
from hogscan.fusion import Greedy, MeanShift
from hogscan.model import Model
from hogscan.pretrained.recipes import people
from hogscan.training import Job, Lesson
from hogscan.training.design import blank_component
from hogscan.training.held_out import calibrated, try_out
from hogscan.training.learner import Learner

# Epsilon and cost are above their defaults: that missed fewer people in validation.
DESCRIPTOR = HOG(gamma="sqrt", epsilon=0.15)
LESSON = Lesson(grey=people.GREY, cost=2)
FLOOR = -0.6


def blank() -> Model:
    return Model(
        descriptor=DESCRIPTOR,
        components=(blank_component(DESCRIPTOR, people.WINDOW, people.PERSON),),
        label=people.LABEL,
        floor=FLOOR,
        fusion=(MeanShift(c=FLOOR), Greedy(iou=None, overlap=0.65)),
        stride=(8, 8),
        scale_step=1.05,
        padding=(16, 16),
        aspect_ratio=people.ASPECT_RATIO,
        about=people.ABOUT,
    )


def build(data: Path) -> Detector:
    return learn(people.load(data), Job(progress=True))


def learn(split: people.Split, job: Job) -> Detector:
    """Learns from all the images; a refit without the validation part sets the calibration."""
    training, validation = split
    learner = Learner(blank(), validation + training, LESSON, job)
    model = learner.learn()
    trial = try_out(learner.without(range(len(validation))), validation, job)
    return Detector(calibrated(model, trial)[0])
