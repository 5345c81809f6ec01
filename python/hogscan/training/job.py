"""What every step of a training run shares: its seed, its memory and its progress display."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from hogscan import records
from hogscan.threads import parallel_map

GIGABYTE = 10**9

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Job:
    seed: int = 0
    memory: int = GIGABYTE
    """The bytes that examples and their working copies may take."""
    progress: bool = False

    def __post_init__(self) -> None:
        vars(self)["seed"] = records.whole("seed", self.seed, 0, 2**64 - 1)

    def random(self, purpose: str, *numbers: int) -> np.random.Generator:
        """A generator of its own for each purpose and item, so that threads change no result."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode()), *numbers])

    @contextmanager
    def bar(self, title: str, count: int, unit: str = "image") -> Iterator[Callable[[], object]]:
        """Gives a function to call after each step, which shows on standard error if wanted."""
        if not self.progress:
            yield lambda: None
            return
        from tqdm import tqdm

        with tqdm(desc=title, total=count, unit=unit, mininterval=0.5) as bar:
            yield bar.update

    def track(self, title: str, items: Iterable[T], count: int, unit: str = "image") -> Iterator[T]:
        """The items, with a bar."""
        with self.bar(title, count, unit) as tick:
            for item in items:
                tick()
                yield item

    def map(self, title: str, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """`parallel_map`, tracked."""
        return self.track(title, parallel_map(work, items), len(items))
