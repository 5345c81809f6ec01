"""Where annotated copies go, and writing them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from hogscan.batch.inputs import is_within, located
from hogscan.boxes import Detections
from hogscan.draw.boxes import draw_boxes
from hogscan.files import atomic_write
from hogscan.images import Pixels

_KEPT_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp")
_ENCODING = {".jpg": {"quality": 90}, ".jpeg": {"quality": 90}, ".png": {"compress_level": 1}}


@dataclass(frozen=True)
class Drawings:
    """Copies lie in `folder` as their inputs lie in `root`, so equal names cannot collide."""

    folder: Path
    root: str
    labels: tuple[str, ...]

    def target(self, name: str, video: bool) -> Path:
        source = Path(located(name))
        inside = is_within(str(source), self.root)
        path = self.folder / source.relative_to(self.root if inside else source.anchor)
        kept, other = ((".mp4",), ".mp4") if video else (_KEPT_SUFFIXES, ".png")
        if path.suffix.lower() in kept:
            return path
        # a.gif becomes a.gif.png, unless the drawing of a file with that very name goes there.
        added = other
        while os.path.lexists(f"{source}{added}"):
            added += other
        return path.with_name(path.name + added)

    def __call__(self, name: str, pixels: Pixels, found: Detections) -> None:
        target = self.target(name, video=False)
        target.parent.mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(draw_boxes(pixels, found, self.labels))
        with atomic_write(target) as path:
            picture.save(path, None, **_ENCODING.get(target.suffix.lower(), {}))


def common_folder(folders: Iterable[str]) -> str:
    """The deepest folder that holds all of `folders` that exist."""
    root = None
    for folder in folders:
        if (root is None or not is_within(folder, root)) and Path(folder).is_dir():
            root = os.path.commonpath([root or folder, folder])
    return root or str(Path.cwd())
