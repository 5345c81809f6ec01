"""Each descriptor's time beside R-HOG's, on one thread: python benches/descriptors.py"""

from functools import partial

import numpy as np
from PIL import Image

import hogscan
from harness import DATA, duration, print_table, race
from hogscan import descriptors as d


def main() -> None:
    hogscan.set_num_threads(1)
    with Image.open(DATA / "backgrounds/train/bsds-100039.jpg") as file:
        photograph = np.asarray(file.convert("RGB").resize((640, 480)))
    windows = np.stack([photograph[y : y + 128, y : y + 64] for y in range(0, 320, 10)])
    variants = {
        "R-HOG": d.HOG(),
        "FHOG": d.FHOG(),
        "C-HOG": d.CHOG(),
        "C-HOG, divided centre": d.CHOG(divided=True),
        "EC-HOG": d.ECHOG(),
        "R2-HOG": d.R2HOG(),
        "Centre-surround HOG": d.CentreSurroundHOG(),
        "R-HOG at two scales": d.Joined((d.HOG(), d.HOG(cell=4, block=3, block_stride=8))),
        "Haar wavelets": d.Haar(),
        "G-ShapeC": d.ShapeContext(),
        "E-ShapeC": d.ShapeContext(vote="binary"),
        "PCA-SIFT": d.PCASIFT().fit([photograph]),
    }
    rows = []
    for name, descriptor in variants.items():
        row = [name, int(np.prod(descriptor.shape((64, 128))))]
        for work in (lambda each: each(photograph), lambda each: each.batch(windows)):
            yardstick, own = race(
                partial(work, variants["R-HOG"]), partial(work, descriptor), seconds=0.12
            )
            row += [duration(own), f"{own / yardstick:.1f}×"]
        rows.append(row)
    header = [
        "Descriptor",
        "Features a window",
        "640×480",
        "of R-HOG's",
        "32 windows",
        "of R-HOG's",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
