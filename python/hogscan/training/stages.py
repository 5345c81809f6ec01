"""The hook through which stronger classifiers are trained on top of the linear one."""

from collections.abc import Sequence
from typing import Protocol

from hogscan.datasets import Sample
from hogscan.model import Model
from hogscan.training.job import Job


class StageTrainer(Protocol):
    """`train(mirror=False)` also turns off a trainer's dataclass field `mirror`, if it has one."""

    def __call__(
        self, model: Model, training: Sequence[Sample], held_out: Sequence[Sample], job: Job
    ) -> Model:
        """`model` with more `stages`. It may also change the floor, the fusion and the scan.

        `model` was fitted to `training` alone. Threshold and calibration are picked on `held_out`
        afterwards, so fit nothing to it: it serves to stop early or to pick a setting.
        """
        ...
