"""The six fusions of part detectors beside the single template, as in Fig. 7.4 of the thesis.

It trains the parts of `person-parts` once, and every fusion on top of them. That takes about four
minutes on one core. `--speed` only times the bundled model beside OpenCV.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import hogscan
import scan
from harness import DATA, print_table
from hogscan.boxes import Detections
from hogscan.datasets import Sample
from hogscan.evaluation import Curve, plots
from hogscan.model import Hits, Model
from hogscan.model.scan import Scanner
from hogscan.pretrained.recipes import people, person_parts
from hogscan.rescoring.parts import Responses
from hogscan.training.examples import scene_of
from hogscan.training.held_out import Trial
from hogscan.training.parts import FUSIONS

FIGURE = Path(__file__).parents[1] / "docs/figures/part-fusions.png"
SINGLE = "Single template"
TITLES = {False: "Parts alone", True: "With the template's score"}
VIDEOS = ("MOT16-09", "MOT16-11")
EVERY = 12
LEAST_VISIBLE = 0.7

Variants = dict[tuple[str, bool], Model]


def curves(variants: Variants, samples: Sequence[Sample]) -> dict[object, Curve]:
    """The variants differ only after the parts' responses, so those are computed once."""
    model = next(iter(variants.values()))
    scanner, (*shared, last) = Scanner([model]), model.stages

    def find(sample: Sample) -> dict[object, Detections]:
        scene = scene_of(sample, model.descriptors)
        (hits,) = scanner(scene)
        for stage in shared:
            hits = stage(scene, hits)
        responses = [Responses.of(part, scene, hits.xyxy) for part in last.parts]
        rows = {name: variants[name, True].stages[-1].fusion(responses) for name in FUSIONS}
        found: dict[object, Hits] = {SINGLE: hits}
        for (name, root), variant in variants.items():
            stage = variant.stages[-1]
            scores = stage.classifier(rows[name]) + stage.carry * hits.scores
            found[name, root] = replace(hits, scores=scores)
        fused = {key: model.fuse(each) for key, each in found.items()}
        return {
            key: Detections(each.xyxy.clip(0, scene.size * 2), each.scores, model.label)
            for key, each in fused.items()
        }

    found = list(person_parts.JOB.map("Judging", find, samples))
    trials = {key: Trial(list(samples), [each[key] for each in found]) for key in found[0]}
    return {key: trial.report(model)[model.label] for key, trial in trials.items()}


def frames() -> list[Sample]:
    """Frames of the training videos, in which small and hidden people do not count."""
    chosen = []
    for name in VIDEOS:
        video = hogscan.load_dataset(DATA / "video/train" / name, min_height=96)
        for frame in video[::EVERY]:
            labels = np.where(frame.labels == video.labels[0], people.LABEL, frame.labels)
            hidden = frame.visibility < LEAST_VISIBLE
            chosen.append(Sample(frame.load(), frame.xyxy, labels, frame.ignore | hidden))
    return chosen


def compare(variants: Variants, validation: Sequence[Sample]) -> None:
    test = list(hogscan.load_dataset(DATA / "people/test-scenes/annotations.json"))
    results = [curves(variants, samples) for samples in (validation, frames(), test)]
    for root, title in TITLES.items():
        rows = [
            [name, *(f"{result[key].log_average_miss_rate:.1%}" for result in results)]
            for name, key in _named(root)
        ]
        print_table([title, "Held-out windows", "Training videos", "Test scenes"], rows)
    draw(results[-1])


def draw(results: dict[object, Curve]) -> None:
    FIGURE.parent.mkdir(exist_ok=True)
    with plots.figure(FIGURE, panels=2) as (_, panels):
        for axes, (root, title) in zip(panels, TITLES.items(), strict=True):
            lines = [_line(name, results[key]) for name, key in _named(root)]
            plots.miss_rates(axes, lines, "False positives per image", (1e-2, 3))
            axes.lines[0].set(color="black", linestyle="--")
            axes.legend(axes.lines, [line.name for line in lines], loc="upper right", fontsize=8)
            axes.set(title=title)


def _named(root: bool) -> list[tuple[str, object]]:
    return [(SINGLE, SINGLE), *((name, (name, root)) for name in FUSIONS)]


def _line(name: str, curve: Curve) -> plots.Line:
    name = f"{name}: {curve.log_average_miss_rate:.1%}"
    return plots.Line(name, curve.false_positives_per_image, curve.miss_rate)


def speeds() -> Iterator[Sequence[str]]:
    detector, theirs = hogscan.Detector.pretrained("person-parts"), cv2.HOGDescriptor()
    theirs.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    opencv = partial(theirs.detectMultiScale, winStride=(8, 8), padding=(16, 16), scale=1.05)
    hogscan.set_num_threads(1)
    cv2.setNumThreads(1)
    for width, height, count in [(333, 251, 4), (640, 480, 8), (1920, 1080, 1)]:
        images = scan.photographs(width, height, count)
        yield f"{width}×{height}", *scan.compare(detector.detect, opencv, images)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true")
    if parser.parse_args().speed:
        print_table(["RGB image, one thread", "`person-parts`", "OpenCV", "Ratio"], speeds())
    else:
        split, job = people.load(DATA), person_parts.JOB
        training = person_parts.scenes(DATA, split.training, job)
        model = person_parts.proposer(training, job)
        compare(person_parts.PARTS.variants(model, training, job=job), split.validation)
