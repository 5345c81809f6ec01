"""CSV files of boxes, as tools and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hogscan.datasets.parsing import Place, number, read_lines
from hogscan.datasets.record import Box

_SEPARATORS = ",;\t|"
HEADER_WITHIN = 30
_TOTALS = ("total", "totals", "sum", "grand total")
# Names are compared in lower case, without spaces or punctuation. The earlier name wins.
_COLUMNS = {
    "image": "image imagepath filepath path filename imagename imagefile file img imageid name",
    "label": "label labelname classname class categoryname category name labels classid categoryid",
    "score": "score confidence conf probability",
    "ignore": "ignore",
    "difficult": "difficult",
    "iscrowd": "iscrowd isgroupof",
    "frame": "frame",
    "width": "imagewidth imgwidth width",
    "height": "imageheight imgheight height",
}
_CORNERS = ("x0 y0 x1 y1", "x1 y1 x2 y2", "xmin ymin xmax ymax", "left top right bottom")
_ORIGINS = ("x y", "left top", "xmin ymin", "x0 y0", "x1 y1", "bboxx bboxy", "bboxleft bboxtop")
_CENTRES = ("cx cy", "xcenter ycenter", "xcentre ycentre", "centerx centery")
_SIZES = ("w h", "bboxwidth bboxheight", "bboxw bboxh", "width height")
_LAYOUTS = [
    *(("corners", names.split()) for names in _CORNERS),
    *(("origin", f"{origin} {size}".split()) for origin in _ORIGINS for size in _SIZES),
    *(("centre", f"{centre} {size}".split()) for centre in _CENTRES for size in _SIZES),
]


class Row(NamedTuple):
    box: Box | None
    """None where the row only names an image."""
    cells: dict[str, str]
    """By the keys of _COLUMNS, for the columns that the file has."""


def read_table(place: Place) -> Iterator[Row]:
    """The rows below the header, keeping `place` at the current line."""
    lines = read_lines(place.path)
    if not (found := _find_header(lines)):
        raise ValueError(
            "no header row names the columns of a box; "
            "write one such as image,label,x0,y0,x1,y1 or image,label,x,y,width,height"
        )
    start, separator, header, layout, box_names = found
    columns = _name_columns(header, box_names)
    box_columns = [(header.index(name), name) for name in box_names]
    numeric = [index for index, _ in box_columns]
    numeric += [columns[key] for key in ("score", "width", "height") if key in columns]
    reader = _reader([line + "\n" for line in lines[start + 1 :]], separator)
    decimal_commas = separator == ";" and any(re.search(r"\d,\d", line) for line in lines[start:])
    try:
        for raw in reader:
            place.record = f"line {start + 1 + reader.line_num}"
            row = [cell.strip() for cell in raw]
            if not any(row) or _plain(row[numeric[0] :][:1]) == box_names[:1]:
                continue  # An empty row, or the header again where files were joined.
            if any(row[len(header) :]) or len(row) <= max(numeric[:4]):
                raise ValueError(f"{len(row)} cells, but the header has {len(header)}")
            row += [""] * (len(header) - len(row))
            if row[0].lower().rstrip(":") in _TOTALS and "." not in row[columns["image"]]:
                continue
            for index in numeric:
                if decimal_commas or "," in row[index]:
                    row[index] = _plain_number(row[index], separator)
            box = None
            if any(row[index] for index, _ in box_columns):
                box = _box(layout, *(number(row[index], name) for index, name in box_columns))
            yield Row(box, {key: row[index] for key, index in columns.items()})
    except csv.Error as error:
        raise ValueError(f"the next row is not valid CSV: {error}") from None
    place.record = ""


def has_header(lines: list[str]) -> bool:
    """Whether a row near the top names the columns of an image and a box."""
    found = _find_header(lines)
    return found is not None and not set(found[2]).isdisjoint(_COLUMNS["image"].split())


def _reader(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _plain(names: list[str]) -> list[str]:
    return [re.sub(r"\(.*\)|[\W_]", "", name.lower()) for name in names]


def _find_header(lines: list[str]) -> tuple[int, str, list[str], str, list[str]] | None:
    for index, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in _SEPARATORS:
            header = _plain(next(_reader([line[:10_000]], separator), []))
            for layout, names in _LAYOUTS:
                if set(names) <= set(header):
                    return index, separator, header, layout, names
    return None


def _name_columns(header: list[str], box_names: list[str]) -> dict[str, int]:
    columns, taken = {}, set(box_names)
    for key, names in _COLUMNS.items():
        if name := next((n for n in names.split() if n in header and n not in taken), None):
            columns[key] = header.index(name)
            taken.add(name)
    if "image" not in columns:
        raise ValueError("no column is headed image, filename or path")
    if twice := sorted(name for name in taken if header.count(name) > 1):
        raise ValueError(f"two columns are headed {twice[0]}")
    return columns


def _plain_number(cell: str, separator: str) -> str:
    """Where semicolons part the cells, a comma is a decimal point."""
    if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) and ("." in cell or separator != ";"):
        raise ValueError(f"{cell} could have thousands or decimals; save plain numbers")
    if "," not in cell:
        return cell
    if cell.rfind(".") > cell.rfind(","):
        return cell.replace(",", "")
    return cell.replace(".", "").replace(",", ".")


def _box(layout: str, x: float, y: float, third: float, fourth: float) -> Box:
    if layout == "corners":
        return x, y, third, fourth
    if layout == "centre":
        x, y = x - third / 2, y - fourth / 2
    return x, y, x + third, y + fourth
