"""PASCAL 1.00 text files, and the layout of the INRIA Person set.

A box gives its first and last pixels. The header says whether they count from 0 or from 1.
"""

import re
from pathlib import Path

from hogscan.datasets.parsing import Place, label_text, number, text
from hogscan.datasets.record import Record, stated_size
from hogscan.files import natural_key
from hogscan.images import find_images

_ORIGIN = re.compile(r"top left pixel co-?ordinates\s*:\s*\(\s*([01])", re.IGNORECASE)
_BOX = re.compile(r'[^"]*"([^"]*)"[^:]*:\s*\(([^,]*),([^)]*)\)\s*-\s*\(([^,]*),([^)]*)\)')


def recognises(path: Path) -> bool:
    with Place(path), path.open("rb") as file:
        return bool(re.search(rb"(?i)pascal\W+annotation", file.read(200)))


def read(path: Path) -> Record:
    with Place(path) as place:
        content = path.read_text("latin-1").replace("\N{NO-BREAK SPACE}", " ")
        origin = int(stated[1]) if (stated := _ORIGIN.search(content)) else 1
        record = Record(path.stem, str(path))
        for count, line in enumerate(content.split("\n"), 1):
            place.record = f"line {count}"
            key, _, value = line.strip().lower().partition(":")
            if key.startswith("image filename"):
                record.name = text(line.partition(":")[2].strip().strip('"'), "the image's name")
            elif key.startswith("image size"):
                record.size = stated_size(*value.split("x")[:2])
            elif key.startswith("bounding box"):
                if not (box := _BOX.match(line)):
                    raise ValueError('a box reads "label" ... : (xmin, ymin) - (xmax, ymax)')
                x0, y0, x1, y1 = (number(edge, "a corner") - origin for edge in box.groups()[1:])
                record.add(
                    (x0, y0, x1 + 1, y1 + 1), label_text(box[1].removeprefix("PAS"), "the label")
                )
    return record


def read_inria(folder: Path) -> list[Record]:
    """Train or Test: annotations/ describes pos/, and neg/ holds images with nobody in them."""
    files = sorted((folder / "annotations").glob("[!.]*.txt"), key=lambda f: natural_key(f.name))
    empty = find_images(folder / "neg") if (folder / "neg").is_dir() else []
    names = [path.relative_to(folder).as_posix() for path in empty]
    return [*map(read, files), *(Record(f"{folder.name}/{name}", str(folder)) for name in names)]
