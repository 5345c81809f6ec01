"""The files that folders, patterns and list files stand for.

Names stay strings, as the user wrote them: results repeat them, and a `Path` costs ten times more.
"""

# ruff: noqa: PTH100, PTH109, PTH112, PTH118, PTH119, PTH120, PTH207

import glob
import io
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import BinaryIO

from hogscan.batch.names import in_natural_order
from hogscan.files import walk
from hogscan.images import IMAGE_SUFFIXES
from hogscan.video import is_video

_WILDCARD = re.compile(r"[*?[]")


def expand(source: str) -> Iterator[str]:
    """The images in and below a folder, the matches of a pattern, or else `source` itself.

    What cannot be found or listed is passed on, to fail in its turn like any other bad file.
    """
    if os.path.isdir(source):
        yield from _images_in(source)
    elif _is_pattern(source):
        matches = _match(source)
        yield next(matches, source)
        yield from matches
    else:
        yield source


def _is_pattern(source: str) -> bool:
    return bool(_WILDCARD.search(source)) and not os.path.lexists(source)


def search_root(source: str) -> str | None:
    """The folder below which a folder or pattern is searched. None for a plain file."""
    if _is_pattern(source):
        folder, rest = _split_pattern(source)
        return os.path.join(folder, os.path.dirname(_WILDCARD.split(rest)[0]))
    return source if os.path.isdir(source) else None


def read_list(file: BinaryIO) -> Iterator[str]:
    """The names in a UTF-8 file, one to a line."""
    for line in io.TextIOWrapper(file, "utf-8-sig", "surrogateescape"):
        if "\0" in line:
            raise ValueError(f"{file.name}: a list of files must be UTF-8 text, one to a line")
        name = line.rstrip("\n")
        # Spreadsheets and file managers add quotes and spaces.
        if name := name if os.path.lexists(name) else name.strip().strip('"'):
            yield name


def located(name: str) -> str:
    """The one absolute name of a file, however its folder is spelt."""
    folder, base = os.path.split(os.path.abspath(name) if _is_dots(name) else name)
    return os.path.join(_real_folder(os.getcwd(), folder), base)


def is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


@lru_cache(256)
def _real_folder(working_folder: str, folder: str) -> str:
    return os.path.realpath(os.path.join(working_folder, folder))


def _is_dots(name: str) -> bool:
    return os.path.basename(name) in ("", ".", "..")


def _split_pattern(pattern: str) -> tuple[str, str]:
    """The deepest folder that exists as it is written, even "trip [2024]", and the rest."""
    folder = os.path.dirname(pattern)
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder, pattern[len(folder) :].lstrip("/" + os.sep)


def _match(pattern: str) -> Iterator[str]:
    folder, rest = _split_pattern(pattern)
    matches = glob.iglob(os.path.join(glob.escape(folder), rest), recursive=True)
    for name in in_natural_order(matches):
        if not os.path.isdir(name):
            if name.lower().endswith(IMAGE_SUFFIXES) or is_video(name):
                yield name
        elif "**" not in pattern:  # Which has been into the folder already.
            yield from _images_in(name)


def _images_in(folder: str) -> Iterator[str]:
    return walk(folder, IMAGE_SUFFIXES, strict=False, sort=in_natural_order)
