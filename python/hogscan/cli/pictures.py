"""Where the commands that draw put their pictures."""

import errno
import os
from collections.abc import Collection, Iterable
from pathlib import Path

import click
from PIL import Image

from hogscan.files import PathLike, atomic_write

PICTURE = click.Path(dir_okay=False, path_type=Path)
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".pdf")


def check_output(
    option: str, path: Path, inputs: Iterable[PathLike | None], suffixes: Collection[str] = SUFFIXES
) -> None:
    """Refuses, before any work, a file that could not or should not be written."""
    if path.suffix.lower() not in suffixes:
        raise click.UsageError(f"{option} must end in one of {', '.join(suffixes)}: {path}")
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path.parent))
    if path.exists() and any(one and Path(one).exists() and path.samefile(one) for one in inputs):
        raise click.UsageError(f"{option} would replace the input {path}")


def save(picture: Image.Image, path: Path) -> None:
    with atomic_write(path) as temporary:
        picture.save(temporary)
