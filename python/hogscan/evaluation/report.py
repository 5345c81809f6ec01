"""The outcome of an evaluation."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hogscan.boxes import Boxes, areas, html_table
from hogscan.datasets import Dataset, Sample
from hogscan.evaluation import plots
from hogscan.evaluation.curves import Curve, tally
from hogscan.evaluation.matching import Matches, Rows
from hogscan.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOTHING_FOUND = (1.0, 0.0)
"""The precision and recall of no detections, which no others can have."""


class Mistake(NamedTuple):
    """A false alarm or a missed object."""

    sample: Sample
    xyxy: Boxes
    label: str
    score: float | None
    """None for an object that was not found at any threshold."""


class Report:
    """Figures from 0 to 1, as means over the labels that have objects. `report[label]` has each's.

    `threshold` is the detector's default, at which the table gives precision and recall.
    """

    def __init__(
        self, dataset: Dataset, matches: Mapping[str, Matches], threshold: float | None = None
    ) -> None:
        self.dataset, self.matches, self.threshold = dataset, dict(matches), threshold
        self.curves = {
            label: Curve(*tally(found.scores, correct), len(objects.xyxy), len(dataset))
            for label, (found, correct, objects) in matches.items()
        }

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.curves)

    def __getitem__(self, label: str) -> Curve:
        if label not in self.curves:
            raise KeyError(f"there is no label {label!r}; the report has {self.labels}")
        return self.curves[label]

    @property
    def average_precision(self) -> float:
        return _mean(curve.average_precision for curve in self._scored().values())

    @property
    def average_precision_11(self) -> float:
        return _mean(curve.average_precision_11 for curve in self._scored().values())

    @property
    def log_average_miss_rate(self) -> float:
        return _mean(curve.log_average_miss_rate for curve in self._scored().values())

    def precision_recall(self, threshold: float | None = None) -> tuple[float, float]:
        """Mean precision and recall at `threshold`, by default the detector's own.

        A label without detections has no part in the precision, which is 1 if none has any.
        """
        pairs = [curve.precision_recall(self._at(threshold)) for curve in self._scored().values()]
        precisions = [pair[0] for pair in pairs if pair != _NOTHING_FOUND]
        return _mean(precisions or [1.0]), _mean(pair[1] for pair in pairs)

    def false_alarms(self, count: int | None = None) -> list[Mistake]:
        """The wrong detections, the most confident first."""
        wrong = _stack(m.detections.take(~m.correct) for m in self.matches.values())
        return self._mistakes(wrong.take(np.argsort(-wrong.scores, kind="stable")[:count]))

    def misses(self, count: int | None = None, threshold: float | None = None) -> list[Mistake]:
        """The objects missed at `threshold`: the lowest scored first, and of those the largest."""
        objects = _stack(matches.objects for matches in self.matches.values())
        missed = objects.take(np.isinf(objects.scores) | (objects.scores < self._at(threshold)))
        return self._mistakes(missed.take(np.lexsort((-areas(missed.xyxy), missed.scores))[:count]))

    def plot(self, path: PathLike | None = None) -> "Figure":
        """Plots precision against recall, and miss rate against false positives per image.

        With `path`, saves the figure in the format that its suffix names.
        """
        precisions, miss_rates = [], []
        for label, curve in self._scored().items():
            name = f"{label:.24}: AP {curve.average_precision:.1%}"
            precisions.append(plots.Line(name, curve.recall, curve.precision))
            name = f"{label:.24}: log-average {curve.log_average_miss_rate:.1%}"
            miss_rates.append(plots.Line(name, curve.false_positives_per_image, curve.miss_rate))
        with plots.figure(path, panels=2) as (figure, (left, right)):
            plots.precisions(left, precisions)
            plots.miss_rates(right, miss_rates, "False positives per image", (1e-3, 10))
        return figure

    def __repr__(self) -> str:
        table = self._table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for label, *cells in table
        ]
        return "\n".join([self._title(), *lines])

    def _repr_html_(self) -> str:
        header, *rows = self._table()
        return html_table(self._title(), header, rows)

    def _title(self) -> str:
        scope = "of all detections" if self.threshold is None else f"at {self.threshold:.3g}"
        images = f"{len(self.dataset):,} image{'' if len(self.dataset) == 1 else 's'}"
        return f"{images}; precision and recall {scope}"

    def _table(self) -> list[list[str]]:
        def row(label: str, objects: int, of: "Curve | Report") -> list[str]:
            shares = [of.average_precision, of.average_precision_11, of.log_average_miss_rate]
            pair = of.precision_recall(self._at(None))
            shares += (np.nan, 0.0) if pair == _NOTHING_FOUND else pair
            name = label if label.isprintable() else repr(label)
            return [name, f"{objects:,}", *("-" if np.isnan(s) else f"{s:.1%}" for s in shares)]

        header = ["label", "objects", "AP", "11-point AP", "log-average miss rate"]
        rows = [row(label, curve.objects, curve) for label, curve in self.curves.items()]
        if len(rows) > 1:
            rows.append(row("mean", sum(curve.objects for curve in self.curves.values()), self))
        return [[*header, "precision", "recall"], *rows]

    def _at(self, threshold: float | None) -> float:
        return next(value for value in (threshold, self.threshold, -np.inf) if value is not None)

    def _scored(self) -> dict[str, Curve]:
        return {label: curve for label, curve in self.curves.items() if curve.objects}

    def _mistakes(self, rows: Rows) -> list[Mistake]:
        return [
            Mistake(self.dataset[image], box, str(label), None if np.isinf(score) else float(score))
            for image, box, label, score in zip(*rows, strict=True)
        ]


def _mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))


def _stack(many: Iterable[Rows]) -> Rows:
    return Rows(*map(np.concatenate, zip(*many, strict=True)))
