"""Figures with bootstrap intervals.

People and images are drawn again with replacement, and not windows: those of one image are far
from independent. Every experiment gets the same draws, so that differences can be paired.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Result = Mapping[str, NDArray[Any]]
Estimates = NDArray[np.float64]
"""The figure itself, and then its value in each draw."""

DRAWS = 1000


@cache
def _weights(count: int, kind: int) -> NDArray[np.int64]:
    """How often each item is drawn. The first row is the sample itself."""
    draws = np.random.default_rng(kind).multinomial(count, np.full(count, 1 / count), DRAWS)
    return np.vstack([np.ones(count, np.int64), draws])


def miss_rates(result: Result, false_positives_per_window: float = 1e-4) -> Estimates:
    order = np.argsort(-result["negatives"])
    negatives, sources = np.append(result["negatives"][order], -np.inf), result["sources"][order]
    positives, windows = result["positives"], result["windows"]
    rates = []
    for people, images in zip(_weights(len(positives), 0), _weights(len(windows), 1), strict=True):
        allowed = false_positives_per_window * (images @ windows)
        first_refused = negatives[np.searchsorted(np.cumsum(images[sources]), allowed, "right")]
        rates.append(np.average((positives <= first_refused).mean(axis=1), weights=people))
    return np.array(rates)


def average_precisions(result: Result) -> Estimates:
    areas = []
    for images in _weights(len(result["people"]), 2):
        copies = images[result["sources"]]
        right = copies * result["correct"]
        precision = np.cumsum(right) / np.maximum(np.cumsum(copies), 1)
        best = np.maximum.accumulate(precision[::-1])[::-1]
        areas.append(right @ best / (images @ result["people"]))
    return np.array(areas)


def described(estimates: Estimates, change: bool = False) -> str:
    """In per cent or points, with the 95% interval. A change that excludes zero is bold."""
    value, (low, high) = 100 * estimates[0], 100 * np.quantile(estimates[1:], [0.025, 0.975])
    if not change:
        return f"{value:.1f}% ({low:.1f} to {high:.1f})"
    stars = "**" * bool(low > 0 or high < 0)
    return f"{stars}{value:+.1f}{stars} ({low:+.1f} to {high:+.1f})".replace("-", "−")
