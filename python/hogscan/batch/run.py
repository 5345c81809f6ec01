"""A whole run: images and videos in, records and drawings out."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from hogscan.batch.formats import Format
from hogscan.batch.model import Model
from hogscan.batch.plan import Plan
from hogscan.batch.results import Results
from hogscan.batch.stills import Failure, Scan, failure
from hogscan.boxes import Detections
from hogscan.draw.boxes import draw_boxes
from hogscan.video import Frame, VideoWriter, frame_rate, read_video

if TYPE_CHECKING:
    from distributed import Client

_USUAL_RATE = 25
_HIGHEST_RATE = 1000


class Progress(Protocol):
    def frame(self, index: int) -> None: ...
    def finished(self, error: str | None) -> None: ...


@dataclass(frozen=True)
class Run:
    detector: Model
    options: Mapping[str, Any]
    plan: Plan
    form: Format
    results: Results
    progress: Progress
    client: "Client | None" = None

    def over(self, names: Iterable[str]) -> None:
        self.results.begin()
        for videos, group in groupby(names, self.plan.is_video):
            for name, error in self._videos(group) if videos else self._stills(group):
                if error is not None:
                    self.results.write(self.form.error(name, error))
                self.results.commit(name, error)
                self.progress.finished(error)
        self.results.end()

    def _stills(self, names: Iterable[str]) -> Iterator[tuple[str, str | None]]:
        scan = Scan(self.detector, self.options, self.plan.drawings)
        for name, found in scan.over(names, self.client):
            if isinstance(found, Failure):
                yield name, found.error
            else:
                self.results.write(self.form.record(name, found))
                yield name, None

    def _videos(self, names: Iterable[str]) -> Iterator[tuple[str, str | None]]:
        return ((name, self._video(name)) for name in names)

    def _video(self, name: str) -> str | None:
        """Writes the results of each frame. Returns what, if anything, cut the video short."""
        drawings, writer = self.plan.drawings, None
        with ExitStack() as stack:
            for outcome in stack.enter_context(closing(self._scan_frames(name))):
                if isinstance(outcome, Failure):
                    return outcome.error
                frame, found = outcome
                self.results.write(self.form.record(name, found))
                self.progress.frame(frame.index)
                if drawings:
                    if writer is None:
                        target = drawings.target(name, video=True)
                        target.parent.mkdir(parents=True, exist_ok=True)
                        rate = min(frame_rate(name) or _USUAL_RATE, _HIGHEST_RATE)
                        writer = stack.enter_context(VideoWriter(target, rate))
                    writer.write(draw_boxes(frame.pixels, found, drawings.labels))
        return None

    def _scan_frames(self, name: str) -> Generator[tuple[Frame, Detections] | Failure]:
        waiting: deque[Frame] = deque()

        def remembered() -> Iterator[Frame]:
            for frame in read_video(name):
                waiting.append(frame)
                yield frame

        try:
            for found in self.detector.detect_video(remembered(), **self.options):
                yield waiting.popleft(), found
        except (ValueError, MemoryError) as error:
            yield failure(name, error, Path(name))
