"""Where results go: a stream, or a file that a later run can resume.

A results file has a journal beside it. Its first line holds the settings. Each later line is
written after the results of one input, and holds that input, their length and their checksum.
Whenever a run stops, the journal thus vouches for a prefix of the file, in any format.
"""

import json
import os
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from hogscan.batch.formats import Format
from hogscan.batch.inputs import located
from hogscan.batch.names import Names, Tally
from hogscan.errors import HogscanError

_READ_SIZE = 1 << 20


class Results:
    """Records on a stream."""

    def __init__(self, file: BinaryIO, form: Format) -> None:
        self._file, self._form = file, form
        self._started = False
        self.failures = 0

    def begin(self) -> None:
        self._put(self._form.header)

    def write(self, record: str) -> None:
        if record:
            self._put(self._form.separator * self._started + record)
            self._started = True

    def commit(self, name: str, error: str | None) -> None:
        """Marks the end of an input's records."""
        self.failures += error is not None

    def end(self) -> None:
        self._put(self._form.footer)

    def _put(self, text: str) -> None:
        self._file.write(_encode(text))
        self._file.flush()


class ResumableResults(Results):
    """Records in a file, with a journal. Nothing on disk changes before `begin`."""

    def __init__(self, path: Path, form: Format, settings: Mapping[str, Any]) -> None:
        self._path, self._form = path, form
        self._settings = {**form.settings, **settings}
        self._files = ExitStack()
        self._started, self.failures = False, 0
        # The bytes of each file that hold, and the checksum of those since the last commit.
        self._size = self._committed = self._journal_size = self._checksum = 0
        self.resumed = False

    def __enter__(self) -> "ResumableResults":
        return self

    def __exit__(self, *exception: object) -> None:
        self._files.close()

    def check_is_new(self) -> None:
        if self._path.exists() and self._path.stat().st_size > 0:
            raise HogscanError(f"{self._path} exists; pass --resume or --overwrite")

    def resume(self, names: Names) -> Names:
        """Takes up an earlier run's results, if there are any. Returns the inputs still to do."""
        if not self._path.exists() or (self._path.stat().st_size == 0 and not self._has_journal()):
            return names
        if not self._has_journal():
            raise self._refusal(f"its journal, {journal_of(self._path).name}, is missing")
        self._lock()
        with journal_of(self._path).open("rb") as journal, self._path.open("rb") as results:
            self._check_settings(journal.readline())
            self._journal_size = journal.tell()
            done = Tally(self._replay(journal, results))
        left = Names(name for name in names if not done.take(seen_from(self._path, name)))
        if len(done) and len(left) == len(names):
            raise self._refusal("it holds none of these inputs")
        self._started = self._size > len(_encode(self._form.header))
        self.resumed = True
        return left

    def begin(self) -> None:
        if not self.resumed:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._lock()
        # In this order, a kill at any point leaves a journal that is true of the file.
        self._file.truncate(self._size)
        self._journal = self._files.enter_context(journal_of(self._path).open("ab", 0))
        self._journal.truncate(self._journal_size)
        if not self.resumed:
            self._log(self._settings)
        if self._size == 0:
            super().begin()

    def commit(self, name: str, error: str | None) -> None:
        self._log(
            [seen_from(self._path, name), self._size - self._committed, self._checksum, error]
        )
        self._committed, self._checksum = self._size, 0
        super().commit(name, error)

    def end(self) -> None:
        super().end()
        with _naming(self._path):
            os.fsync(self._file.fileno())

    def _put(self, text: str) -> None:
        data = _encode(text)
        _append(self._file, data, self._size)
        self._size += len(data)
        self._checksum = zlib.crc32(data, self._checksum)

    def _log(self, entry: object) -> None:
        line = _encode(json.dumps(entry) + "\n")
        _append(self._journal, line, self._journal_size)
        self._journal_size += len(line)

    def _has_journal(self) -> bool:
        if not journal_of(self._path).exists():
            return False
        with journal_of(self._path).open("rb") as journal:
            return journal.readline().endswith(b"\n")

    def _lock(self) -> None:
        self._file = self._files.enter_context(self._path.open("ab", 0))
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise HogscanError(f"{self._path}: another run is writing to it") from None
            except OSError:
                pass  # Some network file systems have no locks.

    def _check_settings(self, line: bytes) -> None:
        try:
            earlier = dict(json.loads(line))
        except (ValueError, TypeError):
            raise self._refusal("its journal is damaged") from None
        for name, value in self._settings.items():
            if earlier.get(name) != value:
                then, now = ("not given" if v is None else v for v in (earlier.get(name), value))
                raise self._refusal(f"its {name} was {then}, and is now {now}")

    def _replay(self, journal: BinaryIO, results: BinaryIO) -> Iterator[str]:
        """The keys of the inputs whose records are whole."""
        for line in journal:
            # A crash of the machine can leave zeros in place of the last writes.
            if not line.endswith(b"\n") or b"\0" in line:
                return
            try:
                key, length, checksum, error = json.loads(line)
                reads = range(length, 0, -_READ_SIZE)
            except (ValueError, TypeError):
                raise self._refusal("its journal is damaged") from None
            found = 0
            for left in reads:
                data = results.read(min(left, _READ_SIZE))
                if len(data) < min(left, _READ_SIZE) or b"\0" in data:
                    return
                found = zlib.crc32(data, found)
            if found != checksum:
                raise self._refusal("it has been changed since it was written")
            self._committed = self._size = self._size + length
            self._journal_size += len(line)
            self.failures += error is not None
            yield key

    def _refusal(self, reason: str) -> HogscanError:
        return HogscanError(f"cannot resume {self._path}: {reason}; --overwrite starts afresh")


def journal_of(results: Path) -> Path:
    return results.with_name(results.name + ".journal")


def seen_from(results: Path, name: str) -> str:
    """A file's place beside the results, which holds from any working folder and after a move."""
    folder, base = os.path.split(located(name))
    return f"{_relative(folder, os.path.split(located(str(results)))[0])}/{base}"


@lru_cache(256)
def _relative(folder: str, start: str) -> str:
    same_drive = Path(folder).drive == Path(start).drive
    return os.path.relpath(folder, start) if same_drive else folder


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _append(file: BinaryIO, data: bytes, size: int) -> None:
    """Adds all of `data` to an unbuffered file of `size` bytes, or none of it."""
    with _naming(file.name):
        try:
            while data:
                data = data[file.write(data) :]
        except BaseException:
            file.truncate(size)
            raise


@contextmanager
def _naming(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
