"""The default model: a coarse scan, a quick look at its hits, and a close look at the best."""

from pathlib import Path

from hogscan.descriptors import FHOG
from hogscan.detector import Detector
from hogscan.pretrained.recipes import cascade
from hogscan.rescoring import Shortlist, View, WindowFeatures
from hogscan.training.rescoring import Boosting, LinearSVM, RescoreTrainer

VIEWS = (
    View(cascade.DESCRIPTOR, (32, 64)),
    View(FHOG(cell=8, bins=9, interpolate=True, gamma="sqrt"), (56, 112)),
    View(FHOG(cell=8, bins=6, interpolate=True, gamma="sqrt"), (32, 64)),
)
SCRUTINY = RescoreTrainer(
    methods=(Boosting(trees=1280, depth=5, rate=0.1, columns=576, rows=3000), LinearSVM()),
    carry=1,
    features=WindowFeatures(VIEWS, cascade.CONTEXT, cascade.THUMBNAIL),
    shortlist=Shortlist(iou=0.7, density=50, sure=-5),
    regress=False,
    spread=0.045,
    grey=0.25,
    examples=60_000,
)


def build(data: Path) -> Detector:
    return cascade.build(cascade.blank((24, 56), 48), (cascade.GLANCE, SCRUTINY), data)
