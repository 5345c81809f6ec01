"""Find people, or objects you train it on, in images and video, fast, on the CPU.

import hogscan

found = hogscan.Detector.pretrained("person").detect("street.jpg")
found.xyxy, found.scores
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hogscan.boxes import Detections as Detections
    from hogscan.datasets import Dataset as Dataset
    from hogscan.datasets import load_dataset as load_dataset
    from hogscan.descriptors import FHOG as FHOG
    from hogscan.descriptors import HOG as HOG
    from hogscan.detector import Detector as Detector
    from hogscan.errors import HogscanError as HogscanError
    from hogscan.evaluation import evaluate as evaluate
    from hogscan.flow import optical_flow as optical_flow
    from hogscan.fusion import Greedy as Greedy
    from hogscan.fusion import MeanShift as MeanShift
    from hogscan.images import load_image as load_image
    from hogscan.threads import get_num_threads as get_num_threads
    from hogscan.threads import set_num_threads as set_num_threads
    from hogscan.training import train as train

# Each module is imported at its first use, so that a program waits only for what it needs.
_MODULES = {
    "boxes": ["Detections"],
    "datasets": ["Dataset", "load_dataset"],
    "descriptors": ["FHOG", "HOG"],
    "detector": ["Detector"],
    "errors": ["HogscanError"],
    "evaluation": ["evaluate"],
    "flow": ["optical_flow"],
    "fusion": ["Greedy", "MeanShift"],
    "images": ["load_image"],
    "threads": ["get_num_threads", "set_num_threads"],
    "training": ["train"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
_SUBMODULES = {*_MODULES, "batch", "compat", "draw", "motion", "rescoring", "sklearn", "video"}

__all__ = sorted(_HOMES)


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
