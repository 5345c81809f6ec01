"""Training detectors: `train` from annotated images, `train_windows` from crops.

Both lead to one loop. `design` picks a blank model, `learner` fits and mines it, stage trainers
may add to it, and `held_out` sets its scores and threshold; `course.teach` runs the last three.
"""

from hogscan.training.course import teach
from hogscan.training.entry import OddBoxWarning, train, train_windows
from hogscan.training.job import Job
from hogscan.training.learner import Lesson
from hogscan.training.options import Options
from hogscan.training.presets import PRESETS
from hogscan.training.results import Outcome, TrainedDetector
from hogscan.training.stages import StageTrainer

__all__ = [
    "PRESETS",
    "Job",
    "Lesson",
    "OddBoxWarning",
    "Options",
    "Outcome",
    "StageTrainer",
    "TrainedDetector",
    "teach",
    "train",
    "train_windows",
]
