"""Training second stages: `train(data, rescore="trees")`, or a `RescoreTrainer` of your own."""

from importlib import import_module

from hogscan import records
from hogscan.training.rescoring.boosting import Boosting
from hogscan.training.rescoring.fitting import KernelSVM, LinearSVM
from hogscan.training.rescoring.stage import RescoreTrainer
from hogscan.training.stages import StageTrainer

__all__ = ["Boosting", "KernelSVM", "LinearSVM", "RescoreTrainer", "trainer"]

NAMES = ("trees", "kernel", "parts")


def trainer(name: str) -> StageTrainer:
    """The default trainer of one of `NAMES`."""
    name = records.choice("rescore", name, NAMES)
    if name == "parts":
        parts: StageTrainer = import_module("hogscan.training.parts").PartsTrainer()
        return parts
    if name == "kernel":
        return RescoreTrainer(methods=(KernelSVM(),), views=(1.0,), colour=False, examples=4000)
    return RescoreTrainer()
