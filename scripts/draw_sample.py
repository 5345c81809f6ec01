"""Draws the street scene that `make demo` runs on: python scripts/draw_sample.py OUT.png"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SIZE = (640, 480)
OVERSAMPLING = 3
SKIN, HAIR, SHOES = "#c99873", "#2b211c", "#1c1c20"
# Centre x, the y of the feet, height, length of step, coat and trousers.
PEOPLE = [
    (130, 420, 250, 0.11, "#8c2f2f", "#232a3d"),
    (335, 365, 165, 0.06, "#24466e", "#2d2d2d"),
    (505, 445, 285, 0.14, "#35513a", "#37302b"),
]


def draw_person(pen, centre, feet, height, step, coat, trousers):
    def at(x, y):
        """Pixels from fractions of the height, measured from the top of the head."""
        return (centre + x * height) * OVERSAMPLING, (feet + (y - 1) * height) * OVERSAMPLING

    def limb(colour, *joints):
        """Tapers through joints of x, y and radius."""
        for start, end in pairwise(joints):
            for x, y, radius in np.linspace(start, end, 40):
                pen.ellipse([at(x - radius, y - radius), at(x + radius, y + radius)], colour)

    for side in (-1, 1):
        knee, ankle = side * (0.03 + step / 3), side * step
        limb(trousers, (side * 0.042, 0.5, 0.052), (knee, 0.73, 0.038), (ankle, 0.95, 0.027))
        limb(SHOES, (ankle - 0.005, 0.975, 0.024), (ankle + 0.04, 0.985, 0.015))
        limb(SKIN, (side * 0.135, 0.48, 0.018), (side * 0.132, 0.52, 0.018))
        limb(
            coat,
            (side * 0.09, 0.205, 0.036),
            (side * 0.125, 0.34, 0.03),
            (side * 0.135, 0.46, 0.023),
        )
    limb(SKIN, (0, 0.1, 0.027), (0, 0.17, 0.03))
    outline = [(0.03, 0.15), (0.1, 0.175), (0.088, 0.38), (0.1, 0.52)]
    pen.polygon([at(x, y) for x, y in outline] + [at(-x, y) for x, y in outline[::-1]], coat)
    limb(HAIR, (0, 0.05, 0.05), (0, 0.065, 0.048))
    limb(SKIN, (0.004, 0.075, 0.041), (0.004, 0.1, 0.035))


def draw_street():
    width, height = (side * OVERSAMPLING for side in SIZE)
    picture = Image.new("RGB", (width, height), "#c9d8e4")
    pen = ImageDraw.Draw(picture)
    pen.rectangle([0, 0.2 * height, width, 0.66 * height], "#cdbfa8")
    pen.rectangle([0, 0.66 * height, width, height], "#a3a19c")
    for person in PEOPLE:
        draw_person(pen, *person)
    grain = np.random.default_rng(0).normal(0, 2.5, (*SIZE[::-1], 1))
    picture = Image.fromarray((picture.reduce(OVERSAMPLING) + grain).clip(0, 255).astype(np.uint8))
    ImageDraw.Draw(picture).text((12, 10), "A drawn sample, not a photograph", "#222", font_size=18)
    return picture


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.parent.mkdir(parents=True, exist_ok=True)
    draw_street().save(target)
