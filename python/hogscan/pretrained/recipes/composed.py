"""Varied training scenes, from crops of people and photographs of none.

People and backgrounds come from different collections. Both pass through the same changes of
colour, contrast and sharpness, so that none of those tells one from the other.
"""

import io
import math
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from hogscan.boxes import from_centres
from hogscan.datasets import Sample
from hogscan.images import find_images, load_image
from hogscan.pretrained.recipes import people
from hogscan.training import Job

ABOUT = f"{people.ABOUT} Also trained on the MIT CBCL pedestrians (Papageorgiou and Poggio)."

_PERSON = np.array(people.PERSON)
_TILE = np.array([88, 152])
_ACROSS = 8
_MARGIN = 48

_Maker = Callable[[Generator], Sample]


def load(data: Path, job: Job) -> people.Split:
    """Scenes to learn from, and scenes made of other photographs to calibrate on."""
    crops, held_crops = _split(data / "people/train-windows")
    empty, held_empty = _split(data / "backgrounds/train")
    posed = find_images(data / "people/mit-windows")

    def sheets(
        paths: list[Path], each: int, low: float, high: float, upright: bool = True
    ) -> list[_Maker]:
        order = job.random("sheets", len(paths), each).permutation(len(paths))
        groups = np.array_split(np.array(paths)[order], math.ceil(len(paths) / each))
        return [partial(sheet, list(group), (low, high), upright=upright) for group in groups]

    def made(title: str, makers: list[_Maker]) -> list[Sample]:
        return list(job.map(title, lambda n: makers[n](job.random(title, n)), range(len(makers))))

    training: list[_Maker] = [
        *sheets(crops * 6, 32, 1.1, 1.35),
        *sheets(posed * 2, 32, 1.1, 1.35),
        # So large that a scan meets their legs and torsos at the size of a whole person.
        *sheets(crops, 16, 2.0, 2.8),
        *sheets(crops, 32, 1.1, 1.5, upright=False),
        *(partial(background, path) for path in empty * 2),
    ]
    held_out = sheets(held_crops * 3, 8, 1.1, 1.6)
    held_out += [partial(background, path) for path in held_empty]
    return people.Split(
        made("composing scenes", training) + [Sample(load_image(path)) for path in empty],
        made("composing held-out scenes", held_out) + [Sample(path) for path in held_empty],
    )


def _split(folder: Path) -> tuple[list[Path], list[Path]]:
    paths = find_images(folder)
    held = {path for path in paths if zlib.crc32(people.source(path.name).encode()) % 10 == 0}
    return [path for path in paths if path not in held], [path for path in paths if path in held]


def sheet(
    crops: Sequence[Path], zooms: tuple[float, float], random: Generator, upright: bool = True
) -> Sample:
    """The crops side by side, enlarged within `zooms`. Upside down, they are background."""
    zoom = random.uniform(*zooms)
    tile = np.round(_TILE * zoom).astype(int)
    size = tile * (_ACROSS, math.ceil(len(crops) / _ACROSS))
    grey = random.random() < people.GREY
    canvas, boxes, tiles = Image.new("L" if grey else "RGB", tuple(size)), [], []
    for index, path in enumerate(crops):
        corner = tile * divmod(index, _ACROSS)[::-1]
        scale = zoom * random.uniform(0.94, 1.06)
        person = _weathered(_opened(path, grey), random, recolour=not upright)
        canvas.paste(_posed(_cut_off(person, random), tile, scale, random), tuple(corner))
        boxes.append(from_centres(corner + tile / 2, _PERSON * scale))
        tiles.append((*corner, *corner + tile))
    if not upright:
        return Sample(np.asarray(canvas.transpose(Image.Transpose.ROTATE_180)))
    # The crops hold bystanders that nobody labelled, so nothing around a person is background.
    around = np.repeat(tiles, 4, axis=0).reshape(-1, 4, 4).astype(float)
    around[:, range(4), [2, 3, 0, 1]] = boxes
    ignore = np.arange(5 * len(boxes)) >= len(boxes)
    return Sample(np.asarray(canvas), [*boxes, *around.reshape(-1, 4)], people.LABEL, ignore)


def background(path: Path, random: Generator) -> Sample:
    """The photograph turned and squeezed, which makes more of it look like someone standing."""
    picture = _opened(path, path.name.startswith("grey") or random.random() < 0.1)
    turn = random.choice([0, 90, 180, 270], p=[0.6, 0.15, 0.1, 0.15])
    picture = _weathered(picture.rotate(turn, expand=True), random, recolour=True)
    stretch = (random.uniform(0.55, 1.1), 1)
    size = np.multiply(picture.size, stretch) * random.uniform(1, 1.25) * 640 / max(picture.size)
    picture = picture.resize(tuple(size.astype(int)), Image.Resampling.BICUBIC)
    return Sample(np.asarray(picture))


def _opened(path: Path, grey: bool) -> Image.Image:
    with Image.open(path) as picture:
        return picture.convert("L" if grey else "RGB")


def _weathered(picture: Image.Image, random: Generator, recolour: bool) -> Image.Image:
    """As another camera might have taken it. To `recolour` changes its hues too."""
    if random.random() < 0.5:
        picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if picture.mode == "RGB":
        order = random.permutation(3) if recolour and random.random() < 0.5 else np.arange(3)
        saturation = random.uniform(0.5, 1.3)
        mix = saturation * np.eye(3)[order] + (1 - saturation) / 3
        mix *= np.exp(random.normal(0, 0.04, (3, 1)))
        picture = picture.convert("RGB", tuple(np.c_[mix, np.zeros(3)].ravel()))
    black, white = random.uniform(-15, 25), random.uniform(180, 280)
    curve = black + (white - black) * np.linspace(0, 1, 256) ** math.exp(random.normal(0, 0.25))
    picture = picture.point(curve.clip(0, 255).astype(int).tolist() * len(picture.mode))
    if random.random() < 0.15:
        picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0.5, 1.2)))
    if random.random() < 0.15:
        picture.save(file := io.BytesIO(), "JPEG", quality=int(random.integers(30, 80)))
        picture = Image.open(file)
    return picture


def _cut_off(crop: Image.Image, random: Generator) -> Image.Image:
    """The crop continued past its edges as a scan does it. Some now end at the person."""
    pixels, size = np.asarray(crop), np.array(crop.size)
    room = np.tile((size - _PERSON) / 2, 2) - random.uniform(-3, 8, 4)
    cuts = np.where(random.random(4) < 0.06, room, 0).clip(0).astype(int)
    kept = pixels[cuts[1] : size[1] - cuts[3], cuts[0] : size[0] - cuts[2]]
    widths = [cuts[1::2] + _MARGIN, cuts[::2] + _MARGIN, (0, 0)]
    return Image.fromarray(np.pad(kept, widths[: kept.ndim], "edge"))


def _posed(
    crop: Image.Image, tile: NDArray[np.int_], scale: float, random: Generator
) -> Image.Image:
    """The middle of the crop, leaning a little, and a little slimmer or stouter."""
    lean, roll = random.normal(0, 0.03, 2)
    back = np.array([[math.exp(random.normal(0, 0.07)), lean], [roll, 1]]) / scale
    affine = np.c_[back, np.divide(crop.size, 2) - back @ tile / 2].ravel().tolist()
    return crop.transform(tuple(tile), Image.Transform.AFFINE, affine, Image.Resampling.BICUBIC)
