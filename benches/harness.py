"""What every benchmark shares: the data folder, fair timing, and Markdown tables."""

import os
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

DATA = Path(os.environ.get("HOGSCAN_DATA", Path(__file__).parents[2] / "shared" / "data"))


def race(*programs: Callable[[], object], seconds: float = 1.0) -> list[float]:
    """Median seconds of each program. They take turns, so that drift in the machine hits all."""
    times: list[list[float]] = [[] for _ in programs]
    for program in programs:
        program()
    deadline = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < deadline:
        for program, taken in zip(programs, times, strict=True):
            start = time.perf_counter()
            program()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.{3 if seconds < 1000 * size else 6}g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
