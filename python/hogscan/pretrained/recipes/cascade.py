"""What `person` and `person-fast` share: a coarse scan, and a first quick look at its hits."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hogscan.descriptors import FHOG
from hogscan.detector import Detector
from hogscan.fusion import Greedy
from hogscan.model import Model
from hogscan.pretrained.recipes import composed, people
from hogscan.records import Size
from hogscan.rescoring import Shortlist, View, WindowFeatures
from hogscan.training import Job, Lesson, StageTrainer, teach
from hogscan.training.design import blank_component
from hogscan.training.job import GIGABYTE
from hogscan.training.rescoring import Boosting, LinearSVM, RescoreTrainer

JOB = Job(memory=4 * GIGABYTE, progress=True)
DESCRIPTOR = FHOG(cell=4, bins=6, interpolate=True, gamma="sqrt")
CONTEXT = (1.5, 1.23)
THUMBNAIL = (16, 32)
THRESHOLD = 0.6
"""Above the cut with the best F1: in street video it is cleaner, for a few more misses."""

GLANCE = RescoreTrainer(
    methods=(Boosting(trees=512, depth=4, rate=0.15), LinearSVM(weight=0.5)),
    features=WindowFeatures((View(DESCRIPTOR, (24, 48)),), CONTEXT, THUMBNAIL),
    shortlist=Shortlist(iou=0.6, density=110, sure=-0.5),
    spread=0.07,
    grey=0,
    examples=60_000,
)


def blank(window: Size, height: int) -> Model:
    """A scan that shrinks the image until the smallest person is `height` pixels tall."""
    component = blank_component(DESCRIPTOR, window, (height * people.ASPECT_RATIO, height))
    # Padded beyond the window's margin, for people whom the frame cuts a little.
    left, top = (round(margin + 0.12 * height) for margin in component.box[:2])
    return Model(
        descriptor=DESCRIPTOR,
        components=(component,),
        label=people.LABEL,
        floor=-1.1,
        fusion=(Greedy(iou=0.5, overlap=0.65, vote=0.5),),
        scale_step=1.15,
        first_scale=people.PERSON[1] / height,
        padding=(left, top),
        aspect_ratio=people.ASPECT_RATIO,
        about=composed.ABOUT,
    )


def build(model: Model, trainers: Sequence[StageTrainer], data: Path) -> Detector:
    split = composed.load(data, JOB)
    outcome = teach(model, *split, trainers, Lesson(passes=1), JOB)
    return Detector(replace(outcome.model, threshold=THRESHOLD))
