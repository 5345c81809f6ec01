"""Millions of file names in a few bytes each."""

import heapq
import os
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from hogscan.files import natural_key

_BLOCK = 128
_RUN = 2048


class Names:
    """A list of names, compressed, that can be read through many times."""

    def __init__(self, names: Iterable[str]) -> None:
        self._blocks: list[bytes] = []
        self._count = 0
        for block in _batched(names, _BLOCK):
            self._blocks.append(zlib.compress(os.fsencode("\0".join(block)), 1))
            self._count += len(block)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        for block in self._blocks:
            yield from os.fsdecode(zlib.decompress(block)).split("\0")


class Tally:
    """How many times each of many strings occurs, kept by their 64-bit hashes."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._hashes = np.fromiter(map(hash, keys), np.int64)
        self._hashes.sort()
        # The times that a key has been taken, at the place of its first copy.
        self._taken = np.zeros(len(self._hashes), np.uint32)

    def __len__(self) -> int:
        return len(self._hashes)

    def count(self, key: str) -> int:
        return self._find(key)[1]

    def take(self, key: str) -> bool:
        """Uses up one occurrence of `key`, if any is left."""
        first, count = self._find(key)
        if count == 0 or self._taken[first] == count:
            return False
        self._taken[first] += 1
        return True

    def _find(self, key: str) -> tuple[int, int]:
        first = int(self._hashes.searchsorted(hash(key)))
        return first, int(self._hashes.searchsorted(hash(key), "right")) - first


def in_natural_order(names: Iterable[str]) -> Iterator[str]:
    """Sorts without ever holding all the names, or their much larger keys, unpacked."""
    runs = [Names(sorted(run, key=natural_key)) for run in _batched(names, _RUN)]
    return iter(heapq.merge(*runs, key=natural_key))


def _batched(names: Iterable[str], size: int) -> Iterator[list[str]]:
    names = iter(names)
    while batch := list(islice(names, size)):
        yield batch
