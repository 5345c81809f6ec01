"""Results as JSON Lines, CSV, COCO and MOTChallenge text."""

import csv
import io
import json
import os
import re
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hogscan.batch.coco_ids import CocoIds
from hogscan.boxes import Detections, to_xywh

# What a spreadsheet may read as a formula, or as a number, date or truth value.
_FORMULA = re.compile(r"\s|[=+\-@]")
_VALUE = re.compile(r"[\d\s.,:/%eE+\-]+|true|false", re.IGNORECASE)


class Format(ABC):
    """A file is the header, the records that are not empty with separators between, the footer."""

    header = ""
    separator = ""
    footer = ""
    settings: dict[str, Any]
    """What must be the same for two runs to share a file."""

    @abstractmethod
    def record(self, name: str, found: Detections) -> str: ...

    def error(self, name: str, message: str) -> str:
        return ""


class JsonLines(Format):
    def __init__(self) -> None:
        self.settings = {"format": "jsonl"}

    def record(self, name: str, found: Detections) -> str:
        record: dict[str, Any] = {"image": name}
        if found.frame is not None:
            record.update(frame=found.frame, time=found.time)
        record.update(
            boxes=found.xyxy.tolist(), scores=found.scores.tolist(), labels=found.labels.tolist()
        )
        if found.parts is not None:
            record["parts"] = [own[~np.isnan(own[:, 0])].tolist() for own in found.parts]
        return json.dumps(record) + "\n"

    def error(self, name: str, message: str) -> str:
        return json.dumps({"image": name, "error": message}) + "\n"


class Csv(Format):
    def __init__(self, timed: bool) -> None:
        self._timed = timed
        self.header = "image,label,score,x0,y0,x1,y1" + ",frame,time" * timed + "\n"
        self.settings = {"format": "csv with frames" if timed else "csv"}

    def record(self, name: str, found: Detections) -> str:
        # Unlike an apostrophe, ./ leaves a name that still opens the file.
        image = name if _stays_text(name) else os.path.join(os.curdir, name)  # noqa: PTH118
        when = (found.frame, found.time) if self._timed else ()
        rows = zip(found.labels.tolist(), found.scores.tolist(), found.xyxy.tolist(), strict=True)
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
            (image, f"'{label}" if _FORMULA.match(label) else label, score, *box, *when)
            for label, score, box in rows
        )
        return text.getvalue()


class Coco(Format):
    header, separator, footer = "[\n", ",\n", "\n]\n"

    def __init__(self, ids: CocoIds) -> None:
        self._ids = ids
        self.settings = {"format": "coco", "COCO ids": ids.scheme}

    def record(self, name: str, found: Detections) -> str:
        results = found.to_coco(self._ids.image(name), self._ids.categories)
        for result, label in zip(results, found.labels.tolist(), strict=True):
            result["file_name"] = name
            if self._ids.own:
                result["category_name"] = label
        return self.separator.join(map(json.dumps, results))


class Mot(Format):
    """MOTChallenge's det.txt, which counts frames and pixels from 1."""

    def __init__(self) -> None:
        self.settings = {"format": "mot"}

    def record(self, name: str, found: Detections) -> str:
        assert found.frame is not None
        rows = zip(to_xywh(found.xyxy).tolist(), found.scores.tolist(), strict=True)
        return "".join(
            f"{found.frame + 1},-1,{x + 1:.2f},{y + 1:.2f},{w:.2f},{h:.2f},{score},-1,-1,-1\n"
            for (x, y, w, h), score in rows
        )


def _stays_text(cell: str) -> bool:
    return not (_FORMULA.match(cell) or _VALUE.fullmatch(cell))
