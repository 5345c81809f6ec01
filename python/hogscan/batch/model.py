"""What a batch needs of a detector."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from hogscan.boxes import Detections


class Model(Protocol):
    """`hogscan.Detector`, or anything like it that threads can share and that pickles."""

    @property
    def fingerprint(self) -> str: ...
    @property
    def labels(self) -> Sequence[str]: ...
    @property
    def check_options(self) -> Callable[..., object]: ...
    @property
    def detect(self) -> Callable[..., Detections]: ...
    @property
    def detect_video(self) -> Callable[..., Iterator[Detections]]: ...
