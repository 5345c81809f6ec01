"""Training stages for video: `train(data, motion="IMHmd")`, or a `MotionTrainer` of your own."""

from hogscan import records
from hogscan.motion.descriptors import DESCRIPTORS
from hogscan.training.motion.stage import MotionTrainer

__all__ = ["MotionTrainer", "trainer"]

_JOINED = "+HOG"
NAMES = (*DESCRIPTORS, *(name + _JOINED for name in DESCRIPTORS))


def trainer(name: str) -> MotionTrainer:
    """A descriptor's name gives the mixture of experts; with "+HOG", one concatenated SVM."""
    name = records.choice("motion", name, NAMES)
    descriptor = DESCRIPTORS[name.removesuffix(_JOINED)]()
    return MotionTrainer(descriptor=descriptor, appearance=name.endswith(_JOINED))
