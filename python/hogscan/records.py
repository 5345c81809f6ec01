"""Immutable values that can be stored: descriptors, models and their parts.

A record's class name and field names are part of the model file format. A new field needs a
default that keeps the meaning of files without it.
"""

import dataclasses
import math
import numbers
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Size: TypeAlias = tuple[int, int]
"""Width and height."""
SizeLike: TypeAlias = int | tuple[int, int]
"""Width and height, or one number for both."""

MAX_WEIGHT = 1e20
"""Sums of weights up to this stay finite in single precision."""


class Record:
    """The base of frozen dataclasses whose fields are plain values, arrays, tuples or records.

    Subclasses check their fields in `__post_init__`, for the values may come from any file.
    """

    kinds: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls) -> None:
        # A user's subclass must not take over the name of one of ours.
        Record.kinds.setdefault(cls.__name__, cls)

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone: whatever is cached from them is made again."""
        return fields(self)

    def _settle(self, **values: object) -> None:
        """Replaces fields with their checked, canonical forms."""
        vars(self).update(values)


def fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def whole(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if not low <= value <= high:  # type: ignore[operator]
        raise ValueError(f"{name} must be from {low} to {high}, not {value!r}")
    return int(value)  # type: ignore[call-overload, no-any-return]


def real(name: str, value: Any, low: float = -1e30, high: float = 1e30) -> float:
    if not isinstance(value, numbers.Real) or not low <= value <= high:  # type: ignore[operator]
        span = "" if (low, high) == (-1e30, 1e30) else f" from {low:g} to {high:g}"
        raise ValueError(f"{name} must be a {'' if span else 'finite '}number{span}, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if value not in (False, True):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def size(name: str, value: Any, low: int, high: int) -> Size:
    """A width and height from a pair, or from one number for both."""
    sides = tuple(value) if isinstance(value, tuple | list | np.ndarray) else (value, value)
    if len(sides) != 2:
        raise ValueError(f"{name} is one number or (width, height), not {value!r}")
    return whole(name, sides[0], low, high), whole(name, sides[1], low, high)


def pair(value: SizeLike) -> Size:
    """A size that has been checked already, as a width and height."""
    return (value, value) if isinstance(value, int) else value


def choice(
    name: str, value: Any, options: Collection[str], aliases: Mapping[str, str] | None = None
) -> str:
    """The option that `value` names, in any letter case. None stands for "none"."""
    spellings = {option.lower(): option for option in options} | dict(aliases or {})
    if (option := spellings.get(str(value).lower())) is None:
        raise ValueError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    return option


def array(
    name: str,
    value: ArrayLike,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    largest: float = math.inf,
) -> NDArray[Any]:
    """A finite, read-only, contiguous copy of `value`. None in `shape` allows any length."""
    with np.errstate(all="ignore"):
        copy = np.array(value, dtype, order="C")
    if copy.ndim != len(shape) or any(
        want not in (None, have) for want, have in zip(shape, copy.shape, strict=True)
    ):
        raise ValueError(f"{name} must have shape {shape}, not {copy.shape}".replace("None", "n"))
    if not np.isfinite(copy).all():
        raise ValueError(f"{name} must be finite")
    if largest < math.inf and float(np.abs(copy).max(initial=0)) > largest:
        raise ValueError(f"{name} must be no larger than {largest:g}")
    copy.flags.writeable = False
    return copy


def members(name: str, values: Any, kind: Any, least: int = 0, most: float = math.inf) -> Any:
    """`values` as a tuple, all of which are of `kind`."""
    if not isinstance(values, tuple | list) or not least <= len(values) <= most:
        count = f"{least} or more" if most == math.inf else f"{least} to {most}"
        raise ValueError(f"{name} must be a sequence of {count} items")
    return tuple(member(name, value, kind) for value in values)


def member(name: str, value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        wanted = getattr(kind, "__name__", kind)
        raise TypeError(f"{name} takes {wanted}, not {type(value).__name__}")
    return value
