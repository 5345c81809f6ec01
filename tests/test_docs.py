"""Runs every ```python block of the manual, and checks its links."""

import json
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from hogscan.video import VideoWriter

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def draw_car(rng):
    picture = Image.fromarray(rng.integers(90, 130, (30, 40, 3), np.uint8)).resize((240, 180))
    width = int(rng.integers(90, 130))
    x, y, unit = int(rng.integers(10, 100)), int(rng.integers(10, 100)), width / 10
    pen, paint = ImageDraw.Draw(picture), tuple(rng.integers(170, 256, 3).tolist())

    def at(*points):
        return [(x + across * unit, y + down * unit) for across, down in points]

    pen.polygon(at((0, 4), (0, 2), (2, 2), (3, 0), (7, 0), (8, 2), (10, 2), (10, 4)), paint)
    for wheel in (1, 7):
        pen.ellipse(at((wheel, 3), (wheel + 2, 5)), "black")
    return picture, [x, y, width, width / 2]


@pytest.fixture(scope="module")
def user_files(tmp_path_factory):
    """The files that the examples speak of, all of them drawn."""
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(0)
    street = runpy.run_path(str(ROOT / "scripts/draw_sample.py"))["draw_street"]()
    street.save(folder / "photo.jpg", quality=95)
    with VideoWriter(folder / "walk.mp4", 25) as video:
        for step in range(4):
            video.write(np.roll(np.array(street), 2 * step, axis=1))
    (folder / "photos").mkdir()
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "car"}]}
    for n in range(12):
        picture, box = draw_car(rng)
        picture.save(folder / f"photos/{n}.jpg")
        coco["images"].append(
            {"id": n, "file_name": f"photos/{n}.jpg", "width": 240, "height": 180}
        )
        coco["annotations"].append({"id": n, "image_id": n, "category_id": 1, "bbox": box})
    (folder / "labels.json").write_text(json.dumps(coco))
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem
)
def test_examples_run(page, user_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(user_files, tmp_path / "files"))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
