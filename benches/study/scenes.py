"""Chapter 5: the default classifier on whole photographs."""

from dataclasses import replace
from functools import cache

import numpy as np
from benches.study import windows
from benches.study.data import Data
from benches.study.plan import Classifier, Scan
from numpy.typing import NDArray

import hogscan
from hogscan.model import Hits, Model, Scene
from hogscan.model.scan import Scanner
from hogscan.threads import parallel_map

_FLOOR = -1.0
"""Soft clipping and the sigmoid see the hits down to this score."""


def measure(scan: Scan, data: Data) -> dict[str, NDArray[np.generic]]:
    """The image of each detection, best first, whether it is right, and each image's people."""
    model, scenes = _model(data), data.scenes()

    def fuse(hits: Hits) -> hogscan.Detections:
        fused = scan.fusion(hits.xyxy, hits.scores)
        return hogscan.Detections(fused.xyxy, fused.scores, model.label)

    found = parallel_map(fuse, _hits(scan.scale_step, scan.stride, data))
    report = hogscan.evaluate(list(found), scenes, aspect_ratio=model.aspect_ratio)
    ((detections, correct, objects),) = report.matches.values()
    people = np.bincount(objects.image, minlength=len(scenes))
    return {"sources": detections.image, "correct": correct, "people": people}


@cache
def _model(data: Data) -> Model:
    return replace(windows.train(Classifier(), data).model, floor=_FLOOR, padding=16)


@cache
def _hits(scale_step: float, stride: int, data: Data) -> list[Hits]:
    model = replace(_model(data), scale_step=scale_step, stride=stride)
    scanner = Scanner([model])
    return list(
        parallel_map(lambda each: scanner(Scene(each.load(), [model.descriptor]))[0], data.scenes())
    )
