"""A quick stand-in for a detector, and `hogscan` with it as every model: run this file."""

import os
import time
from dataclasses import dataclass

from hogscan.boxes import Detections
from hogscan.images import load_image
from hogscan.video import read_video

DEADLY_WIDTH, REFUSED_WIDTH = 13, 17


@dataclass(frozen=True)
class StandIn:
    """Finds (width mod 3) boxes in an image."""

    fingerprint: str = "person"
    delay: float = 0.0
    labels: tuple = ("person",)

    @classmethod
    def open(cls, name):
        return cls(name, float(os.environ.get("STANDIN_DELAY", 0)))

    def check_options(self, threshold=None, **others):
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError("threshold must be from 0 to 1")

    def detect(self, image, frame=None, time_=None, **options):
        height, width = load_image(image).shape[:2]
        if width == DEADLY_WIDTH:
            os._exit(1)
        if width == REFUSED_WIDTH:
            raise ValueError("too much upsampling")
        time.sleep(self.delay)
        boxes = [[4 + n, 20, width - 4, height - 4] for n in range(width % 3)]
        return Detections(boxes, [0.9, 0.6][: len(boxes)], self.labels[0], None, frame, time_)

    def detect_video(self, source, **options):
        for frame in read_video(source):
            yield self.detect(frame.pixels, frame.index, frame.time)


if __name__ == "__main__":
    from hogscan.cli import detect, main

    detect.Detector = StandIn
    main()
