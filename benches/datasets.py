"""Reading images and annotations, and scoring detections, beside Pillow, OpenCV and pycocotools."""

import contextlib
import io
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from harness import DATA, duration, print_table, race
from hogscan.datasets import load_dataset
from hogscan.evaluation import evaluate
from hogscan.images import load_image

IMAGES = int(sys.argv[1]) if len(sys.argv) > 1 else 40_000
OBJECTS, DETECTIONS, LABELS = 3, 10, 5


def decoding(folder):
    with Image.open(DATA / "people/test-scenes/crop001512.jpg") as photograph:
        for name, size in (("a.jpg", (640, 480)), ("b.jpg", (4000, 3000)), ("c.png", (640, 480))):
            path = folder / name
            photograph.resize(size).save(path, quality=90)
            times = race(
                lambda path=path: load_image(path),
                lambda path=path: np.asarray(Image.open(path)),
                lambda path=path: cv2.imread(str(path)),
                seconds=0.3,
            )
            yield f"{size[0]}×{size[1]} {path.suffix[1:].upper()}", *map(duration, times)


def write_coco(folder):
    rng, truth, found = np.random.default_rng(0), [], []
    for image in range(IMAGES):
        if image % 10_000 == 0:  # File systems limit the links to one file.
            source = folder / f"source-{image}.jpg"
            Image.new("RGB", (640, 480)).save(source)
        os.link(source, folder / f"{image}.jpg")
        boxes = rng.uniform([0, 0, 30, 30], [400, 300, 200, 150], (OBJECTS, 4)).round(1)
        keys = [
            {"image_id": image, "category_id": int(k)} for k in rng.integers(0, LABELS, OBJECTS)
        ]
        for key, box in zip(keys, boxes.tolist(), strict=True):
            truth.append({**key, "id": len(truth) + 1, "bbox": box, "area": 1, "iscrowd": 0})
        for index, shift in enumerate(rng.normal(0, 15, (DETECTIONS, 4))):
            box = (boxes[index % OBJECTS] + shift).round(1).tolist()
            found.append({**keys[index % OBJECTS], "bbox": box, "score": rng.random()})
    content = {
        "info": {},
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 480} for i in range(IMAGES)
        ],
        "categories": [{"id": k, "name": f"label {k}"} for k in range(LABELS)],
        "annotations": truth,
    }
    (folder / "truth.json").write_text(json.dumps(content))
    (folder / "found.json").write_text(json.dumps(found))


def pycocotools_ap(truth, path):
    peer = COCOeval(truth, truth.loadRes(str(path)), "bbox")
    peer.params.iouThrs, peer.params.areaRng, peer.params.maxDets = [0.5], [[-1e9, 1e9]], [100]
    peer.evaluate()
    peer.accumulate()
    return peer.eval["precision"].mean()


def scoring(name, load, score, folder):
    with contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        truth = load(folder / "truth.json")
        loaded = time.perf_counter()
        average_precision = score(truth, folder / "found.json")
    times = loaded - start, time.perf_counter() - loaded
    return name, *map(duration, times), f"{average_precision:.1%}"


with tempfile.TemporaryDirectory() as scratch:
    print_table(("Image", "`load_image`", "Pillow to NumPy", "OpenCV"), decoding(Path(scratch)))
    write_coco(Path(scratch))
    tools = [
        ("hogscan", load_dataset, lambda truth, path: evaluate(path, truth).average_precision),
        ("pycocotools, at one IoU and size range", COCO, pycocotools_ap),
    ]
    print_table(
        (f"{IMAGES:,} images, {IMAGES * DETECTIONS:,} saved detections", "Load", "Score", "AP"),
        (scoring(*tool, Path(scratch)) for tool in tools),
    )
