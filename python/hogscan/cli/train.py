"""`hogscan train`."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from hogscan import training
from hogscan.boxes import DEFAULT_LABEL
from hogscan.cli import options as shared
from hogscan.cli import pictures
from hogscan.datasets import Dataset, load_dataset
from hogscan.detector import Detector
from hogscan.draw import draw_weights
from hogscan.errors import ModelError
from hogscan.files import PathLike, atomic_write, is_stream
from hogscan.images import find_images
from hogscan.records import Size

_EXISTING = click.Path(exists=True, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _size(_: click.Context, __: click.Parameter, text: str | None) -> Size | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+)(?:[x×X,](\d+))?", text)):
        raise click.BadParameter(f"write one number, or two as in 64x128, not {text!r}")
    return int(match[1]), int(match[2] or match[1])


@click.command()
@click.argument("dataset", type=_EXISTING, required=False)
@click.option("--out", type=shared.FILE, required=True, help="The model file to write.")
@click.option("--label", "labels", multiple=True, help="May be repeated. By default, every label.")
@click.option("--images", type=_FOLDER, help="Where the images are, if not beside the annotations.")
@click.option("--split", help="The part of the data set to use, such as train.")
@click.option("--validation", type=_EXISTING, help="Annotations to hold out, not part of DATASET.")
@click.option("--negatives", type=_FOLDER, help="Images without any of the objects.")
@click.option("--windows", type=_FOLDER, help="Instead of DATASET: crops of one object each.")
@click.option(
    "--margin",
    callback=_size,
    metavar="XxY",
    help="The pixels around it in each crop; by default, estimated.",
)
@click.option(
    "--preset",
    type=click.Choice(list(training.PRESETS), case_sensitive=False),
    help="The descriptor and window of one of the thesis's classes.",
)
@click.option("--search", is_flag=True, help="Try nine descriptors and keep the best.")
@click.option("--window-size", "window", callback=_size, metavar="WxH", help="Context included.")
@click.option("--aspect-ratio", type=float, help="Give every box this ratio of width to height.")
@click.option("--mirror/--no-mirror", default=True, help="Learn from mirror images too.")
@click.option("--cost", type=float, help="The SVM's C, relative to the default.")
@click.option("--rescore", metavar="NAME", help="A second stage: trees, kernel or parts.")
@click.option("--motion", metavar="NAME", help="A motion stage for video, such as IMHmd.")
@click.option("--draw", type=shared.FILE, help="Write a picture of the learned weights here.")
@click.option("--memory", type=float, metavar="GB", help="For examples; 1 by default.")
@click.option("--seed", type=int, help="0 by default.")
@shared.threads
@shared.progress
def train(
    dataset: Path | None,
    out: Path,
    labels: tuple[str, ...],
    images: Path | None,
    split: str | None,
    validation: Path | None,
    negatives: Path | None,
    windows: Path | None,
    margin: Size | None,
    draw: Path | None,
    **given: Any,
) -> None:
    """Train a detector, and print how good it is on held-out images.

    DATASET is an annotation file or folder: COCO, VOC, YOLO, imglab, CVAT, LabelMe, CSV,
    MOTChallenge or INRIA. Or give --windows and --negatives.
    """
    if (dataset is None) == (windows is None):
        raise click.UsageError("give either DATASET or --windows")
    if windows and (negatives is None or len(labels) > 1 or images or split or validation):
        raise click.UsageError(
            "--windows needs --negatives, and takes one --label at most "
            "and no --images, --split or --validation"
        )
    if dataset and margin is not None:
        raise click.UsageError("--margin is for --windows")
    _check_out(out, draw)
    data = load_dataset(dataset, images, split=split) if dataset else None
    held_out = load_dataset(validation, images, held_out=True) if validation else None
    if draw:
        pictures.check_output("--draw", draw, _images([data, held_out], [windows, negatives]))
    options = shared.given(given)

    # Opened first, so that a path that cannot be written fails before the work and not after.
    with atomic_write(out) as model_file, warnings.catch_warnings():
        warnings.simplefilter("ignore", training.OddBoxWarning)  # The summary lists them.
        if data:
            detector = training.train(
                data, labels or None, negatives=negatives, validation=held_out, **options
            )
        else:
            assert windows and negatives
            label = labels[0] if labels else DEFAULT_LABEL
            detector = training.train_windows(windows, negatives, label, margin=margin, **options)
        detector.save(model_file)
    click.echo(f"{detector.summary()}\n\nWrote {out}")
    if draw:
        pictures.save(draw_weights(detector), draw)
        click.echo(f"Wrote {draw}")


def _check_out(out: Path, draw: Path | None) -> None:
    if draw and draw.resolve() == out.resolve():
        raise click.UsageError("--out and --draw need a file each")
    if out.exists() and out.suffix != ".hogscan" and not is_stream(out) and out.stat().st_size:
        try:
            Detector.load(out)
        except ModelError:
            message = f"--out would replace {out}, which is not a model file"
            raise click.UsageError(message) from None


def _images(
    datasets: Iterable[Dataset | None], folders: Iterable[Path | None]
) -> Iterator[PathLike | None]:
    for dataset in filter(None, datasets):
        yield from (sample.file() for sample in dataset)
    for folder in filter(None, folders):
        yield from find_images(folder)
