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
from hogscan.images import IMAGE_SUFFIXES
from hogscan.video import is_video

_WILDCARD = re.compile(r"[*?[]")


def expand(source: str) -> Iterator[str]:
    """The images in and below a folder, the matches of a pattern, or else `source` itself.

    What cannot be found or listed is passed on, to fail in its turn like any other bad file.
    """
    if os.path.isdir(source):
        yield from _walk(source, frozenset())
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
        return os.path.dirname(_WILDCARD.split(source)[0])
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


def _is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def _match(pattern: str) -> Iterator[str]:
    for name in in_natural_order(glob.iglob(pattern, recursive=True)):
        if not os.path.isdir(name):
            if _is_image(name) or is_video(name):
                yield name
        elif "**" not in pattern:  # Which has been into the folder already.
            yield from _walk(name, frozenset())


def _walk(folder: str, ancestors: frozenset[str]) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in ancestors:
        return
    try:
        with os.scandir(folder) as entries:
            # A trailing separator marks the folders.
            names = in_natural_order(
                entry.name + os.sep * entry.is_dir()
                for entry in entries
                if entry.name[0] != "." and (_is_image(entry.name) or entry.is_dir())
            )
    except OSError:
        yield folder
        return
    for name in names:
        path = os.path.join(folder, name)
        yield from _walk(path[:-1], ancestors | {real}) if name[-1] == os.sep else (path,)
