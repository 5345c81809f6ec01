"""How many threads and which instruction set hogscan uses."""

import operator
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from hogscan._core import runtime

MAX_THREADS = 1024

T = TypeVar("T")
R = TypeVar("R")


def set_num_threads(count: int | None = None) -> None:
    """Use `count` threads from now on. Results are the same bytes at any count.

    None restores the default: HOGSCAN_NUM_THREADS, else OMP_NUM_THREADS, else all cores.
    """
    count = _default_threads() if count is None else operator.index(count)
    if not 1 <= count <= MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {MAX_THREADS}, not {count}")
    runtime.set_num_threads(count)


def get_num_threads() -> int:
    """The number of threads that a call made now would use."""
    return runtime.get_num_threads()


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on all threads: lazy, in order, and only a few items ahead of its consumer.

    Each item keeps to one thread, which scales better than sharing each among all.
    """
    threads = get_num_threads()
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads, "hogscan", initializer=runtime.work_alone)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _default_threads() -> int:
    if own := os.environ.get("HOGSCAN_NUM_THREADS", "").strip():
        if not own.isdecimal() or int(own) == 0:
            raise ValueError(f"HOGSCAN_NUM_THREADS must be a whole number from 1 up, not {own!r}")
        return int(own)
    # OpenMP's variable may list a count for each level of nesting, and is not ours to refuse.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    shared = int(outermost) if outermost.isdecimal() else 0
    return min(shared or runtime.available_cores(), MAX_THREADS)


set_num_threads()
if _cap := os.environ.get("HOGSCAN_SIMD", "").strip():
    runtime.set_simd(_cap)
