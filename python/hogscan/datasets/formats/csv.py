"""A CSV file with a header and one box to a row."""

from pathlib import Path

from hogscan.boxes import DEFAULT_LABEL
from hogscan.datasets.parsing import Place, flag, label_text, text
from hogscan.datasets.record import Record, stated_size
from hogscan.datasets.sample import ANY_LABEL
from hogscan.datasets.table import read_table


def read(path: Path) -> list[Record]:
    records: dict[str, Record] = {}
    with Place(path) as place:
        for box, cells in read_table(place):
            name = text(cells["image"], "the image's name")
            if name not in records:
                records[name] = Record(name, str(place))
                # A bare width and height may be the box's, so they count only if they cannot be.
                size = stated_size(cells.get("width"), cells.get("height"))
                if size and box and max(size[0] - box[2] + box[0], size[1] - box[3] + box[1]) > 1.5:
                    records[name].size = size
            if box is not None:
                ignore = any(
                    flag(cells.get(key), key) for key in ("ignore", "difficult", "iscrowd")
                )
                label = cells.get("label", DEFAULT_LABEL)
                label = ANY_LABEL if ignore and not label else label_text(label, "the label")
                records[name].add(box, label, ignore)
    if all(max(box) <= 1.01 for record in records.values() for box in record.boxes):
        for record in records.values():
            record.units = "relative"
    return list(records.values())
