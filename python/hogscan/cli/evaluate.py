"""`hogscan evaluate`."""

import warnings
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import click

from hogscan import draw, evaluation
from hogscan.cli import options as shared
from hogscan.cli import pictures
from hogscan.cli.progress import printable
from hogscan.datasets import load_dataset
from hogscan.detector import Detector
from hogscan.errors import HogscanError

_PLOTS = (*(suffix for suffix in pictures.SUFFIXES if suffix != ".bmp"), ".svg")


@click.command()
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option("--model", help="A bundled model, or a file; by default person.")
@click.option(
    "--detections",
    type=click.Path(path_type=Path),
    help="Score these saved results instead: JSON Lines, COCO, CSV or MOTChallenge.",
)
@click.option("--label", help="Score only this label.")
@click.option("--images", type=click.Path(path_type=Path), help="The folder of the images.")
@click.option("--split", help="The part of the data set to use; by default a held-out one.")
@click.option("--ignore-below", type=float, default=0, help="Ignore objects under this height.")
@click.option("--iou", type=float, default=0.5, show_default=True, help="The overlap that counts.")
@click.option(
    "--aspect-ratio",
    type=float,
    help="Compare boxes at this width over height; by default the model's, and 0 for their own.",
)
@shared.search
@click.option("--plot", type=pictures.PICTURE, help="Plot the curves into this file.")
@click.option("--errors", type=pictures.PICTURE, help="Draw the worst mistakes into this file.")
@shared.threads
def evaluate(
    dataset: Path,
    model: str | None,
    detections: Path | None,
    label: str | None,
    images: Path | None,
    split: str | None,
    ignore_below: float,
    iou: float,
    aspect_ratio: float | None,
    plot: Path | None,
    errors: Path | None,
    **options: Any,
) -> None:
    """Score a model, or saved detections, against annotations.

    DATASET is an annotation file or folder, in any format that `hogscan train` reads.
    """
    options = shared.given(options)
    if detections and (unused := ["model"] * bool(model) + list(options)):
        raise click.UsageError(f"--{unused[0].replace('_', '-')} does not apply to --detections")
    if plot and errors and plot.resolve() == errors.resolve():
        raise click.UsageError("--plot and --errors need a file each")
    if plot and not find_spec("matplotlib"):
        raise HogscanError("--plot needs Matplotlib: pip install 'hogscan[plot]'")

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: click.echo(
            printable(str(message)), err=True
        )
        subject = detections or Detector.open(model or "person")
        data = load_dataset(dataset, images, split=split, min_height=ignore_below, held_out=True)
        for option, path, suffixes in (
            ("--plot", plot, _PLOTS),
            ("--errors", errors, pictures.SUFFIXES),
        ):
            if path:
                inputs = chain([dataset, model, detections], (sample.file() for sample in data))
                pictures.check_output(option, path, inputs, suffixes)
        report = evaluation.evaluate(
            subject,
            data,
            label=label,
            iou=iou,
            aspect_ratio="detector" if aspect_ratio is None else aspect_ratio or None,
            progress=True,
            **options,
        )
        click.echo(report)
        if plot:
            report.plot(plot)
        if errors:
            pictures.save(draw.draw_errors(report), errors)
