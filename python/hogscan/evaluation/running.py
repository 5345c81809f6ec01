"""Running a detector over a data set."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import Any, Protocol, runtime_checkable

from hogscan.boxes import Detections
from hogscan.datasets import Clip, Dataset
from hogscan.detector import Detector
from hogscan.threads import parallel_map


@runtime_checkable
class Detects(Protocol):
    """What evaluation needs of a detector. For video it also needs `detect_video`."""

    @property
    def labels(self) -> tuple[str, ...]: ...
    @property
    def aspect_ratio(self) -> float | None: ...
    @property
    def detect(self) -> Callable[..., Detections]: ...


def run(detector: Detects, dataset: Dataset, options: dict[str, Any]) -> Iterator[Detections]:
    """What the detector finds in each sample."""
    dataset.check_images()
    options = {"threshold": 0, **options}
    detect_video = getattr(detector, "detect_video", None) if _may_use_motion(detector) else None
    for clip, samples in groupby(dataset, lambda sample: sample.sequence):
        if clip is None or detect_video is None:
            yield from parallel_map(lambda s: detector.detect(s.load(), **options), samples)
            continue
        for frames in _unbroken(sample.frame or 0 for sample in samples):
            yield from _on_frames(detect_video, clip, frames, options)


def _may_use_motion(detector: Detects) -> bool:
    if not isinstance(detector, Detector):
        return True
    return any(model.uses_motion for model in detector.models)


def _on_frames(
    detect_video: Callable[..., Iterable[Detections]],
    clip: Clip,
    frames: list[int],
    options: dict[str, Any],
) -> Iterator[Detections]:
    """Starts a frame early, so that the first one has its motion too."""
    start = max(frames[0] - 1, 0)
    found = detect_video(map(clip.load, range(start, frames[-1] + 1)), **options)
    return islice(found, frames[0] - start, None)


def _unbroken(frames: Iterable[int]) -> Iterator[list[int]]:
    for _, stretch in groupby(enumerate(frames), lambda pair: pair[1] - pair[0]):
        yield [frame for _, frame in stretch]
