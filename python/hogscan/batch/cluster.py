"""An ordered, bounded `map` on a Dask cluster."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from hogscan._core import runtime

T = TypeVar("T")
R = TypeVar("R")

# The scheduler spends about a millisecond on a task, and a small image takes only ten.
CHUNK = 8
CHUNKS_PER_THREAD = 3
RECOUNT_SECONDS = 2.0


def cluster_map(
    client: Any, work: Callable[[T], R], items: Iterable[T], lost: Callable[[T], R]
) -> Iterator[tuple[T, R]]:
    """Each item with `work(item)`, or with `lost(item)` if it kills worker after worker."""
    from distributed import KilledWorker

    # A task's result, unlike scattered data, is made again when the worker that held it dies.
    shared = client.submit(pickle.loads, pickle.dumps(work), pure=False)

    def submit(chunk: list[T]) -> tuple[list[T], Any]:
        # Within a partial, Dask cannot mistake a file's name for the key of a task.
        return chunk, client.submit(partial(_detect, chunk), shared, pure=False)

    def collect(chunk: list[T], future: Any) -> Iterator[tuple[T, R]]:
        try:
            results = future.result()
        except KilledWorker:
            if len(chunk) == 1:
                yield chunk[0], lost(chunk[0])
                return
            for item in chunk:
                yield from collect(*submit([item]))
        else:
            yield from zip(chunk, results, strict=True)

    items = iter(items)
    pending: deque[tuple[list[T], Any]] = deque()
    threads, counted = 0, -RECOUNT_SECONDS
    try:
        while chunk := list(islice(items, CHUNK)):
            pending.append(submit(chunk))
            if time.monotonic() - counted >= RECOUNT_SECONDS:  # Workers come and go.
                threads, counted = sum(client.nthreads().values()), time.monotonic()
            while len(pending) > CHUNKS_PER_THREAD * max(threads, 1):
                yield from collect(*pending.popleft())
        while pending:
            yield from collect(*pending.popleft())
    except CancelledError as error:
        raise ConnectionError("the Dask scheduler was lost, or cancelled the work") from error
    finally:
        for _, future in pending:
            future.release()
        shared.release()


def _detect(chunk: list[T], work: Callable[[T], R]) -> list[R]:
    runtime.work_alone()  # Dask already runs a thread on each core.
    return [work(item) for item in chunk]
