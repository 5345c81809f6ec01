"""The model file: safetensors arrays, and a versioned JSON description of records. Never code."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from hogscan import records
from hogscan.errors import ModelError, ModelNotFoundError
from hogscan.files import PathLike, atomic_write
from hogscan.fusion import Greedy, MeanShift
from hogscan.model.definition import Model

VERSION = 1
MAX_BYTES = 256 * 2**20
MAX_MODELS = 1024

_KEY = "hogscan"
_TOO_LARGE = f"a model file is at most {MAX_BYTES >> 20} MB"


def kinds() -> dict[str, type]:
    """What a file can hold, by name."""
    return records.Record.kinds | {"Greedy": Greedy, "MeanShift": MeanShift}


def serialise(models: Sequence[Model]) -> bytes:
    arrays: dict[str, NDArray[Any]] = {}
    description = {"version": VERSION, "models": _encode(tuple(models), arrays)}
    return safetensors.numpy.save(arrays, {_KEY: json.dumps(description, allow_nan=False)})


def write(path: PathLike, models: Sequence[Model]) -> None:
    content = serialise(models)
    if len(content) > MAX_BYTES:
        raise ModelError(f"{path}: {_TOO_LARGE}, and this needs {len(content) >> 20} MB")
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)


def read(path: PathLike) -> tuple[Model, ...]:
    try:
        return _read(Path(path))
    except OSError as error:
        kind = ModelNotFoundError if isinstance(error, FileNotFoundError) else ModelError
        raise kind(f"{path}: {error.strerror or error}") from error
    except safetensors.SafetensorError as error:
        raise ModelError(f"{path}: not a hogscan model file, or cut short ({error})") from error
    except KeyError as error:
        raise ModelError(f"{path}: the model file lacks {error}") from error
    except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ModelError(f"{path}: {error}") from error


def _read(path: Path) -> tuple[Model, ...]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(_TOO_LARGE)
    if not path.is_file():
        raise ValueError("not a file")
    with safetensors.safe_open(path, "numpy") as file:
        if _KEY not in (metadata := file.metadata() or {}):
            raise ValueError("a safetensors file, but not a hogscan model")
        description = json.loads(metadata[_KEY])
        if description["version"] != VERSION:
            raise ValueError(
                f"its format is version {description['version']}, and this release reads "
                f"version {VERSION}; upgrade hogscan"
            )
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    models = _decode(description["models"], arrays)
    return records.members("models", models, Model, 1, MAX_MODELS)  # type: ignore[no-any-return]


def _encode(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(value)
        return {"array": name}
    if isinstance(value, tuple):
        return [_encode(item, arrays) for item in value]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    kind = type(value)
    if kinds().get(kind.__name__) is not kind:
        raise ModelError(f"a model file cannot hold a {kind.__name__}")
    encoded = {name: _encode(field, arrays) for name, field in records.fields(value).items()}
    return {"kind": kind.__name__, "fields": encoded}


def _decode(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        # Each is used once, so that a small file cannot unfold into a huge model.
        return arrays.pop(value["array"])
    if (kind := kinds().get(value["kind"])) is None:
        raise ValueError(f"this release knows no {value['kind']!r}; upgrade hogscan")
    return kind(**{name: _decode(field, arrays) for name, field in value["fields"].items()})
