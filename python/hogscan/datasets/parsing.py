"""What the readers share: opening files, reading values, and errors that say where."""

import json
import math
import re
import unicodedata
from pathlib import Path
from types import TracebackType
from typing import Any, Self
from xml.etree import ElementTree

from hogscan.errors import DatasetError, HogscanError

MAX_COORDINATE = 1e9

_FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n", "", "none", "unspecified"), False),
}
# What a file of the wrong structure makes a reader raise. ParseError is a SyntaxError.
_FAULTS = (
    *(OSError, ValueError, TypeError, LookupError, AttributeError),
    *(ArithmeticError, SyntaxError, RecursionError),
)


class Place:
    """Where a reader is. As a context, it turns faults into errors that name file and record."""

    def __init__(self, path: Path) -> None:
        self.path, self.record = path, ""

    def __str__(self) -> str:
        return f"{self.path}, {self.record}" if self.record else str(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, _FAULTS) and not isinstance(error, HogscanError):
            raise DatasetError(f"{self}: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if isinstance(error, UnicodeDecodeError):
        line = error.object.count(b"\n", 0, error.start) + 1
        return f"line {line} is not UTF-8 text; save the file with the encoding UTF-8"
    if isinstance(error, json.JSONDecodeError | ElementTree.ParseError):
        return f"not valid {'XML' if isinstance(error, SyntaxError) else 'JSON'}: {error}"
    if isinstance(error, TypeError | AttributeError | IndexError | RecursionError):
        return f"not laid out as this format requires ({error})"
    return getattr(error, "strerror", None) or str(error)


def read_lines(path: Path) -> list[str]:
    with Place(path):
        return path.read_text("utf-8-sig").split("\n")


def read_names(path: Path) -> list[str]:
    """A file with one label to a line."""
    with Place(path):
        return [label_text(line, "a label") for line in read_lines(path) if line.strip()]


def read_json(path: Path) -> Any:
    with Place(path):
        # The hook runs Python code now and then, so that Ctrl-C can end the parse of a large file.
        return json.loads(path.read_bytes(), object_hook=lambda record: record)


def read_xml(path: Path) -> ElementTree.Element:
    with Place(path):
        content = path.read_bytes()
        if b"<!ENTITY" in content.replace(b"\0", b""):  # UTF-16 has a zero byte in each letter.
            raise ValueError("it defines XML entities, which can expand without limit")
        return ElementTree.fromstring(content.lstrip())


def number(value: Any, what: str) -> float:
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        if value is None or value == "":
            raise ValueError(f"{what} is missing") from None
        result = math.nan
    if not -MAX_COORDINATE <= result <= MAX_COORDINATE:
        raise ValueError(f"{what} is {value!r:.60}, not a number within ±{MAX_COORDINATE:g}")
    return result


def whole_number(value: Any, what: str) -> int:
    result = number(value, what)
    if not result.is_integer():
        raise ValueError(f"{what} is {value!r:.60}, not a whole number")
    return int(result)


def flag(value: Any, what: str) -> bool:
    try:
        return _FLAGS[str(value).strip().lower()]
    except KeyError:
        raise ValueError(f"{what} is {value!r:.60}, neither 0 nor 1") from None


def text(value: Any, what: str) -> str:
    if not isinstance(value, str | int) or not (result := str(value).strip()):
        raise ValueError(f"{what} is missing")
    if len(result) > 4096 or "\0" in result:
        raise ValueError(f"{what} is {value!r:.60}, not a name")
    return result


def label_text(value: Any, what: str) -> str:
    """Labels that look the same are the same, however their accents and spaces are coded."""
    return " ".join(unicodedata.normalize("NFC", text(value, what)).split())


def number_fields(line: str) -> list[str]:
    """Splits a row of numbers. Where semicolons or tabs part them, a comma is a decimal point."""
    line = line.replace('"', "").replace("−", "-").strip()
    if ";" in line or ("\t" in line and not re.search(r",\s", line)):
        line = line.replace(",", ".")
    fields = re.split(r"\s*[,;|]\s*|\s+", line)
    while fields and not fields[-1]:
        fields.pop()
    return fields
