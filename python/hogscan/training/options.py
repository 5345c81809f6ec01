"""The settings of `train` and `train_windows`. None of them is needed."""

import math
import sys
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, TypedDict

from hogscan import records
from hogscan.descriptors import Descriptor
from hogscan.descriptors.base import MAX_WINDOW
from hogscan.records import SizeLike
from hogscan.training import presets
from hogscan.training.design import Wishes
from hogscan.training.job import GIGABYTE, Job
from hogscan.training.learner import Lesson
from hogscan.training.stages import StageTrainer


class Options(TypedDict, total=False):
    descriptor: Descriptor | None
    """By default FHOG, with cells that suit the objects' size."""
    window: SizeLike | None
    """The detector's window in pixels, context included. By default the boxes decide."""
    preset: str | None
    """The descriptor and window of one of the thesis's ten classes."""
    search: bool
    """Try the descriptors of section 4.6 too, and keep the best on held-out images."""
    aspect_ratio: float | None
    """Set every box's width to this share of its height, as is usual (0.41) for people."""
    mirror: bool
    """Turn it off where a mirror image is not the same object, as with letters and arrows."""
    jitter: bool
    cost: float
    """The SVM's C, relative to the default. A higher one fits the examples more closely."""
    passes: int | None
    """The passes of mining over the images; by default, until they bring little more."""
    rescore: str | StageTrainer | None
    """A second stage: "trees", "kernel" or "parts"."""
    motion: str | StageTrainer | None
    """A stage that looks at motion in video, such as "IMHmd"."""
    memory: float
    """The gigabytes that examples may take; 1 by default."""
    seed: int
    progress: bool
    """Progress bars on standard error; by default where that is a terminal or a notebook."""


@dataclass(frozen=True)
class Plan:
    """The options, checked before any work starts."""

    wishes: Wishes
    lesson: Lesson
    trainers: tuple[StageTrainer, ...]
    search: bool
    job: Job


def plan(options: Options) -> Plan:
    if unknown := sorted(set(options) - set(Options.__annotations__)):
        raise TypeError(
            f"there is no option {unknown[0]!r}; there are {', '.join(Options.__annotations__)}"
        )
    memory = records.real("memory, in gigabytes,", options.get("memory", 1), 0.01, 4096)
    lesson = Lesson(
        mirror=options.get("mirror", True),
        jitter=options.get("jitter", True),
        cost=options.get("cost", 1.0),
        passes=options.get("passes"),
    )
    named = {"rescoring": options.get("rescore"), "motion": options.get("motion")}
    trainers = [_trainer(*each, lesson) for each in named.items() if each[1] is not None]
    return Plan(
        _wishes(options),
        lesson,
        tuple(trainers),
        records.flag("search", options.get("search", False)),
        Job(options.get("seed", 0), int(memory * GIGABYTE), options.get("progress", _watched())),
    )


def _wishes(options: Options) -> Wishes:
    descriptor, window, room = options.get("descriptor"), options.get("window"), None
    if descriptor is not None:
        records.member("descriptor", descriptor, Descriptor)
    if (name := options.get("preset")) is not None:
        if window is not None:
            raise ValueError("a preset has its own window: give one or the other")
        preset = presets.preset(name)
        descriptor, window = descriptor or preset.descriptor, preset.window
        room = (preset.width or window[0], preset.height or window[1])
    if (ratio := options.get("aspect_ratio")) is not None:
        ratio = records.real("aspect_ratio", ratio, 0.01, 100)
    size = None if window is None else records.size("the window", window, 8, MAX_WINDOW)
    if size and descriptor and not math.prod(descriptor.shape(size)):
        raise ValueError("a {}×{} window is smaller than the descriptor's block".format(*size))
    return Wishes(descriptor, size, room, ratio)


def _trainer(package: str, choice: Any, lesson: Lesson) -> StageTrainer:
    if isinstance(choice, str):
        choice = import_module(f"hogscan.training.{package}").trainer(choice)
    if not callable(choice):
        raise TypeError(f"a stage is a name or a trainer, not {type(choice).__name__}")
    unmirror = not lesson.mirror and "mirror" in getattr(choice, "__dataclass_fields__", ())
    trainer: StageTrainer = replace(choice, mirror=False) if unmirror else choice
    return trainer


def _watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
