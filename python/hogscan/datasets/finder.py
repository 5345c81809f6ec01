"""Finding the image that an annotation names."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from hogscan.images import IMAGE_SUFFIXES, find_images

_IMAGE_FOLDERS = ("images", "JPEGImages", "Images", "imgs", "img", "data")


def name_parts(name: str) -> tuple[str, ...]:
    """A path's folders and stem, in the form in which any system's spellings of it are equal."""
    name = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    if name.endswith(IMAGE_SUFFIXES):
        name = name.rpartition(".")[0]
    return tuple(part for part in name.split("/") if part not in ("", "."))


def tails(name: str) -> Iterator[str]:
    """A path, then the same without each leading folder in turn: data sets get moved."""
    parts = name.replace("\\", "/").rstrip("/").split("/")
    return filter(None, ("/".join(parts[start:]) for start in range(len(parts))))


def mirrored(path: Path, old: tuple[str, ...], new: str) -> Path:
    """`path` with its last folder called one of `old` changed to `new`."""
    for index in reversed(range(len(path.parts))):
        if path.parts[index].lower() in old:
            return Path(*path.parts[:index], new, *path.parts[index + 1 :])
    return path


class ImageFinder:
    """Looks in the usual places beside annotations in `folder`, or only under `images`.

    `stem` is that of an annotation file, which often ends in the name of its images' folder.
    """

    def __init__(self, folder: Path, images: Path | None, stem: str = "") -> None:
        self._images = images and images.absolute()
        places = [self._images] if self._images else _usual_places(folder.resolve(), stem)
        self._folders = [str(place) for place in dict.fromkeys(places) if os.path.isdir(place)]  # noqa: PTH112
        self._listings: dict[str, dict[tuple[str, ...], list[str]]] = {}

    def find(self, name: str) -> Path:
        """Raises FileNotFoundError, saying where it looked."""
        for path in self._candidates(name):
            if os.path.isfile(path):  # noqa: PTH113
                return Path(path)
        for path in self._candidates(name):  # The letter case or the suffix may differ.
            folder, base = os.path.split(path)
            if found := self._listing(folder).get(name_parts(base)):
                return _only([Path(folder, other) for other in found], name)
        if self._images and (below := self._below.get(name_parts(name)[-1:])):
            return _only(below, name)
        hint = "" if self._images else "; name their folder with the images option"
        where = self._images or ", ".join(self._folders)
        raise FileNotFoundError(f"the image {name!r} is not in {where}{hint}")

    def _candidates(self, name: str) -> Iterator[str]:
        """Strings, because pathlib would take most of the time of a large data set."""
        for tail in tails(name):
            if not (self._images and tail.startswith("/")):
                yield from (os.path.join(folder, tail) for folder in self._folders)  # noqa: PTH118

    def _listing(self, folder: str) -> dict[tuple[str, ...], list[str]]:
        if folder not in self._listings:
            listing = defaultdict(list)
            for name in next(os.walk(folder), ("", [], []))[2]:
                if name.lower().endswith(IMAGE_SUFFIXES):
                    listing[name_parts(name)].append(name)
            self._listings[folder] = listing
        return self._listings[folder]

    @cached_property
    def _below(self) -> dict[tuple[str, ...], list[Path]]:
        below = defaultdict(list)
        for path in find_images(self._images) if self._images else ():
            below[name_parts(path.name)].append(path)
        return below


def _usual_places(folder: Path, stem: str) -> list[Path]:
    """The most specific first, since train/1.jpg and val/1.jpg may both exist."""
    splits = [stem, stem.rpartition("_")[2]] if stem else []
    mirrors = [mirrored(folder, ("labels", "annotations"), name) for name in _IMAGE_FOLDERS]
    inside = [folder / name for name in _IMAGE_FOLDERS]
    outside = [folder.parent, *(folder.parent / name for name in _IMAGE_FOLDERS)]
    by_split = [place / split for place in (folder, *inside, *outside) for split in splits]
    return [folder, *by_split, *inside, *mirrors, *outside]


def _only(paths: list[Path], name: str) -> Path:
    if len(paths) > 1:
        raise FileNotFoundError(f"the image {name!r} could be {paths[0]} or {paths[1]}")
    return paths[0]
