"""The XML, YAML and JSON files of OpenCV's `FileStorage`, each of which may be gzipped."""

import dataclasses
import gzip
import json
import re
import textwrap
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml
from numpy.typing import NDArray

from hogscan.compat.opencv.settings import Settings
from hogscan.errors import ModelError
from hogscan.files import PathLike, atomic_write

MAX_BYTES = 32 * 2**20

_TYPE = "opencv-object-detector-hog"
_WEIGHTS = "SVMDetector"
# OpenCV never uses the first two, and its older releases do not write the third.
_OPTIONAL = ("derivAperture", "histogramNormType", "signedGradient")
_FLAGS = {"true": 1.0, "false": 0.0}
_SYNTAX_ERRORS = (ElementTree.ParseError, json.JSONDecodeError, yaml.YAMLError)


class _Loader(yaml.BaseLoader):
    """Builds nothing but text, lists and maps, whatever the tags say."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        pairs = node.value
        return _unique((self.construct_scalar(k), self.construct_object(v)) for k, v in pairs)


def read(path: PathLike, name: str = "") -> tuple[Settings, NDArray[np.float32]]:
    """The settings and weights of the object called `name`, or else of the file's first."""
    try:
        with (gzip.open if _is_gzipped(path) else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"an OpenCV model file is at most {MAX_BYTES >> 20} MB")
        return _model(_fields(_objects(content.decode("utf-8-sig").strip()), name))
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise ModelError(f"{path}: not UTF-8 text, which OpenCV's model files are") from error
    except (*_SYNTAX_ERRORS, EOFError, zlib.error, RecursionError) as error:
        raise ModelError(f"{path}: broken or cut short: {' '.join(str(error).split())}") from error
    except ValueError as error:
        raise ModelError(f"{path}: {error}") from error


def write(path: PathLike, name: str, settings: Settings, weights: NDArray[np.float32]) -> None:
    """The suffix chooses XML or JSON, and any other means YAML, as in OpenCV."""
    plain = Path(Path(path).stem if _is_gzipped(path) else path)
    # OpenCV's rule for making a name of a file's.
    name = name or re.sub(r"^(?![A-Za-z_])|[^\w-]", "_", plain.stem, flags=re.ASCII)
    if not re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII):
        raise ValueError(f"objname is a letter or _, then letters, digits, - or _, not {name!r}")
    values = dataclasses.asdict(settings) | {"winSigma": settings.sigma}
    fields = {key: _words(value) for key, value in values.items()}
    if weights.size:
        fields[_WEIGHTS] = [f"{weight:.8e}" for weight in weights.tolist()]
    text = {".xml": _xml, ".json": _json}.get(plain.suffix.lower(), _yaml)(name, fields).encode()
    with atomic_write(path) as temporary:
        temporary.write_bytes(gzip.compress(text, mtime=0) if _is_gzipped(path) else text)


def _is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def _objects(text: str) -> Any:
    """The top-level objects by name. Their fields hold text, or lists of it."""
    if not text:
        raise ValueError("the file is empty")
    if text.startswith("<"):
        root = ElementTree.fromstring(text)
        return {
            node.tag: _unique((field.tag, " ".join(field.itertext()).split()) for field in node)
            for node in root
        }
    if text.startswith("{"):
        return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_unique)
    # OpenCV's version line is not YAML.
    return yaml.load(re.sub(r"%YAML[: ]1\.\d", "", text, count=1), _Loader)


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) != value:
            raise ValueError(f"it gives {key} twice, with different values")
    return fields


def _fields(objects: Any, name: str) -> dict[str, Any]:
    if not isinstance(objects, dict) or not objects:
        raise ValueError("not a file that OpenCV's HOGDescriptor saved")
    if name and name not in objects:
        raise ValueError(f"it holds no object called {name!r}, only {', '.join(objects)}")
    fields = objects[name] if name else next(iter(objects.values()))
    if not isinstance(fields, dict):
        raise ValueError("not a file that OpenCV's HOGDescriptor saved")
    return _unique((key.lower(), value) for key, value in fields.items())


def _model(fields: dict[str, Any]) -> tuple[Settings, NDArray[np.float32]]:
    values: dict[str, Any] = {}
    for field in dataclasses.fields(Settings):
        if field.name.lower() not in fields:
            if field.name in _OPTIONAL:
                continue
            raise ValueError(f"it has no {field.name}, so it is not a whole HOGDescriptor")
        numbers, wanted = _numbers(field.name, fields), np.size(field.default)  # type: ignore[arg-type]
        if len(numbers) != wanted:
            raise ValueError(f"{field.name} has {len(numbers)} numbers, not {wanted}")
        values[field.name] = numbers if wanted > 1 else numbers[0]
    settings = Settings(**values)
    return settings, settings.checked_weights(_numbers(_WEIGHTS, fields))


def _numbers(name: str, fields: dict[str, Any]) -> list[float]:
    words = fields.get(name.lower(), [])
    numbers = []
    for word in words if isinstance(words, list) else [words]:
        if not isinstance(word, str | bool):
            raise ValueError(f"{name} must hold plain numbers")
        try:
            numbers.append(float(_FLAGS.get(str(word).lower(), word)))
        except ValueError:
            raise ValueError(f"{name} holds {str(word)[:40]!r}, which is not a number") from None
    return numbers


def _words(value: Any) -> list[str]:
    if isinstance(value, tuple):
        return [str(side) for side in value]
    return [repr(value) if isinstance(value, float) else str(int(value))]


def _wrapped(words: list[str], separator: str) -> str:
    return "\n      ".join(textwrap.wrap(separator.join(words), 90, break_on_hyphens=False))


def _flow(key: str, words: list[str]) -> str:
    return words[0] if len(words) == 1 and key != _WEIGHTS else f"[ {_wrapped(words, ', ')} ]"


def _xml(name: str, fields: dict[str, list[str]]) -> str:
    body = "".join(f"  <{key}>{_wrapped(words, ' ')}</{key}>\n" for key, words in fields.items())
    node = f'<{name} type_id="{_TYPE}">\n{body}</{name}>\n'
    return f'<?xml version="1.0"?>\n<opencv_storage>\n{node}</opencv_storage>\n'


def _yaml(name: str, fields: dict[str, list[str]]) -> str:
    body = "".join(f"   {key}: {_flow(key, words)}\n" for key, words in fields.items())
    return f"%YAML:1.0\n---\n{name}: !!{_TYPE}\n{body}"


def _json(name: str, fields: dict[str, list[str]]) -> str:
    body = "".join(f',\n    "{key}": {_flow(key, words)}' for key, words in fields.items())
    return f'{{\n  "{name}": {{\n    "type_id": "{_TYPE}"{body}\n  }}\n}}\n'
