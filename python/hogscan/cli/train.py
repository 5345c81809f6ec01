"""`hogscan train`."""

import re
import warnings
from pathlib import Path
from typing import Any

import click

from hogscan import training
from hogscan.boxes import DEFAULT_LABEL
from hogscan.datasets import load_dataset
from hogscan.files import atomic_write
from hogscan.images import IMAGE_SUFFIXES
from hogscan.records import Size
from hogscan.threads import MAX_THREADS, set_num_threads

_EXISTING = click.Path(exists=True, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)
_ANNOTATION_SUFFIXES = (".json", ".xml", ".csv", ".tsv", ".txt", ".yaml", ".yml")


def _size(_: click.Context, __: click.Parameter, text: str | None) -> Size | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d+)(?:[x×X,](\d+))?", text)):
        raise click.BadParameter(f"write one number, or two as in 64x128, not {text!r}")
    return int(match[1]), int(match[2] or match[1])


@click.command()
@click.argument("dataset", type=_EXISTING, required=False)
@click.option("--out", type=_FILE, required=True, help="The model file to write.")
@click.option("--label", "labels", multiple=True, help="May be repeated. By default, every label.")
@click.option("--images", type=_FOLDER, help="Where the images are, if not beside the annotations.")
@click.option("--split", help="The part of the data set to use, such as train.")
@click.option("--validation", type=_EXISTING, help="Annotations to hold out, not part of DATASET.")
@click.option("--negatives", type=_FOLDER, help="Images without any of the objects.")
@click.option("--windows", type=_FOLDER, help="Instead of DATASET: crops of one object each.")
@click.option("--margin", callback=_size, metavar="XxY", help="The pixels around it in each crop.")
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
@click.option("--draw", type=_FILE, help="Write a picture of the learned weights here.")
@click.option("--memory", type=float, metavar="GB", help="For examples; 1 by default.")
@click.option("--seed", type=int, help="0 by default.")
@click.option("--threads", type=click.IntRange(1, MAX_THREADS), help="By default, all cores.")
@click.option("--progress/--no-progress", default=None, help="By default, shown on a terminal.")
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
    threads: int | None,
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
    if dataset and margin:
        raise click.UsageError("--margin is for --windows")
    _check_outputs(out, draw, [dataset, validation])
    if threads is not None:
        set_num_threads(threads)
    options = {name: value for name, value in given.items() if value is not None}

    # Opened first, so that a path that cannot be written fails before the work and not after.
    with atomic_write(out) as model_file, warnings.catch_warnings():
        warnings.simplefilter("ignore", training.OddBoxWarning)  # The summary lists them.
        if dataset:
            detector = training.train(
                load_dataset(dataset, images, split=split),
                labels or None,
                negatives=negatives,
                validation=validation and load_dataset(validation, images, held_out=True),
                **options,
            )
        else:
            assert windows and negatives
            label = labels[0] if labels else DEFAULT_LABEL
            detector = training.train_windows(
                windows, negatives, label, margin=margin or 0, **options
            )
        detector.save(model_file)
    click.echo(f"{detector.summary()}\n\nWrote {out}")
    if draw:
        from hogscan.draw import draw_weights

        with atomic_write(draw) as picture:
            draw_weights(detector).save(picture)
        click.echo(f"Wrote {draw}")


def _check_outputs(out: Path, draw: Path | None, inputs: list[Path | None]) -> None:
    is_input = out.exists() and any(each and out.samefile(each) for each in inputs)
    if is_input or (out.exists() and out.suffix.lower() in IMAGE_SUFFIXES + _ANNOTATION_SUFFIXES):
        raise click.UsageError(f"--out would replace {out}, which is not a model file")
    if draw is None:
        return
    if draw.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise click.UsageError(f"--draw writes .png, .jpg or .webp, not {draw}")
    if draw.resolve() == out.resolve() or not draw.parent.is_dir():
        raise click.UsageError(f"--draw needs a file of its own in a folder that exists: {draw}")
