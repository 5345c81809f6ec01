"""Find people, or objects you train it on, in images and video, fast, on the CPU.

import hogscan

found = hogscan.Detector.pretrained("person").detect("street.jpg")
found.xyxy, found.scores
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hogscan.batch import Failure
    from hogscan.boxes import Detections
    from hogscan.datasets import Dataset, Sample, load_dataset
    from hogscan.descriptors import (
        CHOG,
        ECHOG,
        FHOG,
        HOG,
        PCASIFT,
        R2HOG,
        CentreSurroundHOG,
        Haar,
        Joined,
        ShapeContext,
    )
    from hogscan.detector import Detector
    from hogscan.errors import HogscanError
    from hogscan.evaluation import Report, det_curve, evaluate
    from hogscan.flow import draw_flow, optical_flow, read_flo, write_flo
    from hogscan.fusion import Greedy, MeanShift
    from hogscan.images import load_image
    from hogscan.threads import get_num_threads, set_num_threads
    from hogscan.training import train, train_windows
    from hogscan.video import read_video

# Each module is imported at its first use, so that a program waits only for what it needs.
_MODULES = {
    "batch": ["Failure"],
    "boxes": ["Detections"],
    "datasets": ["Dataset", "Sample", "load_dataset"],
    "descriptors": [
        "CHOG",
        "ECHOG",
        "FHOG",
        "HOG",
        "PCASIFT",
        "R2HOG",
        "CentreSurroundHOG",
        "Haar",
        "Joined",
        "ShapeContext",
    ],
    "detector": ["Detector"],
    "errors": ["HogscanError"],
    "evaluation": ["Report", "det_curve", "evaluate"],
    "flow": ["draw_flow", "optical_flow", "read_flo", "write_flo"],
    "fusion": ["Greedy", "MeanShift"],
    "images": ["load_image"],
    "threads": ["get_num_threads", "set_num_threads"],
    "training": ["train", "train_windows"],
    "video": ["read_video"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
_SUBMODULES = {*_MODULES, "compat", "draw", "model", "motion", "pretrained", "rescoring", "sklearn"}

__all__ = [
    "CHOG",
    "ECHOG",
    "FHOG",
    "HOG",
    "PCASIFT",
    "R2HOG",
    "CentreSurroundHOG",
    "Dataset",
    "Detections",
    "Detector",
    "Failure",
    "Greedy",
    "Haar",
    "HogscanError",
    "Joined",
    "MeanShift",
    "Report",
    "Sample",
    "ShapeContext",
    "det_curve",
    "draw_flow",
    "evaluate",
    "get_num_threads",
    "load_dataset",
    "load_image",
    "optical_flow",
    "read_flo",
    "read_video",
    "set_num_threads",
    "train",
    "train_windows",
    "write_flo",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("hogscan._core").runtime.VERSION
    if name in _SUBMODULES:
        return import_module(f"hogscan.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'hogscan' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"hogscan.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
