"""Writing files so that a failure leaves nothing half-written."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

# /dev/stdout looks like a plain file when the shell redirects it to one.
_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"))


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Gives a temporary path with the same suffix, which replaces `path` if the block succeeds.

    A replaced file keeps its permissions, and a symbolic link keeps pointing to it.
    A device or pipe, such as /dev/stdout, cannot be replaced and is written directly.
    """
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and (not path.is_file() or path.parent in _DEVICE_FOLDERS):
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
