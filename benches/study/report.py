"""The study's tables, printed as Markdown, and its plots."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from benches.harness import print_table
from benches.study import plan
from benches.study.uncertainty import Result, average_precisions, described, miss_rates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from hogscan.evaluation import det_curve, plots

Results = Mapping[plan.Classifier | plan.Scan, Result]


def print_tables(results: Results) -> None:
    for table in plan.CLASSIFIERS:
        _print(table, results, "Missed at 1e-4", miss_rates)
    print("### Cell and block size (Fig. 4.5)\n")
    rates = {size: miss_rates(results[each]) for size, each in plan.SIZES.items()}
    print_table(
        ["Cell", *(f"{block}×{block} cells" for block in plan.BLOCKS)],
        ([f"{c} px", *(described(rates[c, b]) for b in plan.BLOCKS)] for c in plan.CELLS),
    )
    for table in plan.SCANS:
        _print(table, results, "AP", average_precisions)


def _print(table: plan.Table, results: Results, measure: str, estimate: Callable) -> None:
    estimates = [estimate(results[row.experiment]) for row in table.rows]
    changes = ["", *(described(each - estimates[0], change=True) for each in estimates[1:])]
    header = ["", "Thesis", measure, "Change, in points"]
    rows = [
        [row.name, row.thesis, described(each), change]
        for row, each, change in zip(table.rows, estimates, changes, strict=True)
    ]
    if isinstance(table.rows[0].experiment, plan.Scan):
        header.append("Most recall")
        for cells, row in zip(rows, table.rows, strict=True):
            result = results[row.experiment]
            cells.append(f"{result['correct'].sum() / result['people'].sum():.1%}")
    print(f"### {table.title}\n")
    print_table(header, rows)


def draw(results: Results, folder: Path) -> None:
    descriptors, settings = plan.CLASSIFIERS[:2], plan.CLASSIFIERS[2:]
    _figure(descriptors, results, _det, folder / "study-descriptors.png")
    _figure(settings, results, _det, folder / "study-settings.png")
    _figure(plan.SCANS, results, _precision, folder / "study-fusion.png")


def _figure(tables: Sequence[plan.Table], results: Results, panel: Callable, path: Path) -> None:
    tables = [table for table in tables if table.plotted]
    rows = math.ceil(len(tables) / 2)
    figure = Figure(figsize=(13, 4.2 * rows), layout="constrained")
    for index, table in enumerate(tables):
        axes = figure.add_subplot(rows, 2, index + 1, title=table.title)
        panel(axes, {row.name: results[row.experiment] for row in table.rows})
    figure.savefig(path, dpi=80)
    with Image.open(path) as picture:
        small = picture.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    small.save(path, optimize=True)


def _det(axes: Axes, results: Mapping[str, Result]) -> None:
    lines = []
    for name, result in results.items():
        curve = det_curve(result["positives"], result["negatives"])
        rates = curve.false_positives / result["windows"].sum()
        lines.append(plots.Line(name, rates, curve.miss_rate))
    plots.miss_rates(axes, lines, "False positives per window", (1e-6, 5e-3))


def _precision(axes: Axes, results: Mapping[str, Result]) -> None:
    lines = []
    for name, result in results.items():
        right = np.cumsum(result["correct"])
        lines.append(
            plots.Line(name, right / result["people"].sum(), right / np.arange(1, len(right) + 1))
        )
    plots.precisions(axes, lines)
