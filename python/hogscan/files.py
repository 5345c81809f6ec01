"""Listing files in order, and writing them so that a failure leaves nothing half-written."""

import errno
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

# /dev/stdout looks like a plain file when the shell redirects it to one.
_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"))


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts "frame2" before "Frame10"."""
    pieces = re.split(r"(\d{1,100})", name.rstrip(os.sep).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def walk(
    folder: str,
    suffixes: tuple[str, ...],
    *,
    strict: bool = True,
    sort: Callable[[Iterable[str]], Iterable[str]] = partial(sorted, key=natural_key),
    _above: frozenset[str] = frozenset(),
) -> Iterator[str]:
    """The files with these suffixes, in any letter case, in and below `folder`, unless hidden.

    A folder that cannot be listed raises an error if `strict`, and is otherwise given as a file.
    """
    if (real := os.path.realpath(folder)) in _above:  # A symbolic link has led round in a circle.
        return
    try:
        with os.scandir(folder) as entries:
            # A trailing separator marks the folders.
            names = sort(
                entry.name + os.sep * entry.is_dir()
                for entry in entries
                if entry.name[0] != "."
                and (entry.name.lower().endswith(suffixes) or entry.is_dir())
            )
    except OSError:
        if strict:
            raise
        yield folder
        return
    for name in names:
        path = os.path.join(folder, name)  # noqa: PTH118
        if name[-1] == os.sep:
            yield from walk(path[:-1], suffixes, strict=strict, sort=sort, _above=_above | {real})
        else:
            yield path


def is_stream(path: Path) -> bool:
    """Whether `path` is a device or a pipe, which can be written to but not replaced."""
    return path.exists() and (path.parent in _DEVICE_FOLDERS or not path.is_file())


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Gives a temporary path with the same suffix, which replaces `path` if the block succeeds.

    A replaced file keeps its permissions, and a symbolic link keeps pointing to it.
    A device or pipe, such as /dev/stdout, cannot be replaced and is written directly.
    """
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if is_stream(path):
        yield path
        return
    target = path.resolve()
    temporary = target.with_name(f".{target.stem[:32]}.{os.urandom(6).hex()}{path.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        with suppress(FileNotFoundError):
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
