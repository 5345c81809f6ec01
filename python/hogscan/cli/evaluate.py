"""`hogscan evaluate`."""

import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from hogscan import draw, evaluation
from hogscan.cli import pictures
from hogscan.cli.progress import printable
from hogscan.datasets import Dataset, load_dataset
from hogscan.detector import Detector
from hogscan.errors import HogscanError
from hogscan.files import PathLike
from hogscan.threads import MAX_THREADS, set_num_threads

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
@click.option("--min-height", type=float, help="The smallest object to look for, in pixels.")
@click.option("--max-height", type=float, help="The largest object to look for, in pixels.")
@click.option("--stride", type=int, help="Pixels from one window to the next.")
@click.option("--scale-step", type=float, help="The ratio of one scale to the next, above 1.")
@click.option("--plot", type=pictures.PICTURE, help="Plot the curves into this file.")
@click.option("--errors", type=pictures.PICTURE, help="Draw the worst mistakes into this file.")
@click.option("--threads", type=click.IntRange(1, MAX_THREADS), help="By default, all cores.")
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
    threads: int | None,
    **options: Any,
) -> None:
    """Score a model, or saved detections, against the annotations in DATASET."""
    options = {name: value for name, value in options.items() if value is not None}
    if detections and (unused := ["model"] * bool(model) + list(options)):
        raise click.UsageError(f"--{unused[0].replace('_', '-')} does not apply to --detections")
    if plot and errors and plot.resolve() == errors.resolve():
        raise click.UsageError("--plot and --errors need a file each")
    if plot and not find_spec("matplotlib"):
        raise HogscanError("--plot needs Matplotlib: pip install 'hogscan[plot]'")
    if threads is not None:
        set_num_threads(threads)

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
                inputs = [dataset, model, detections, *_images_named(data, path)]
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


def _images_named(data: Dataset, path: Path) -> list[PathLike]:
    """The files of the images that might be `path`."""
    if not path.exists():
        return []
    alike = (sample for sample in data if Path(sample.name).stem == path.stem)
    return [getattr(sample, "path", sample.name) for sample in alike]
