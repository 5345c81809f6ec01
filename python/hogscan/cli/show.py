"""`hogscan show`."""

from pathlib import Path
from typing import Any

import click

from hogscan import descriptors, draw
from hogscan.cli import options as shared
from hogscan.cli import pictures
from hogscan.detector import Detector
from hogscan.images import IMAGE_SUFFIXES
from hogscan.video import is_video

_DESCRIPTORS = {
    "hog": descriptors.HOG,
    "fhog": descriptors.FHOG,
    "chog": descriptors.CHOG,
    "echog": descriptors.ECHOG,
    "r2hog": descriptors.R2HOG,
    "centre-surround": descriptors.CentreSurroundHOG,
    "haar": descriptors.Haar,
    "shape-context": descriptors.ShapeContext,
}


@click.command()
@click.argument("subject", metavar="IMAGE_OR_MODEL")
@click.option("--out", type=pictures.PICTURE, required=True, help="The picture to write.")
@click.option(
    "--descriptor",
    type=click.Choice(list(_DESCRIPTORS), case_sensitive=False),
    help="Whose features to draw; by default hog.",
)
@click.option("--backdrop", type=float, help="Show the image behind its features, from 0 to 1.")
@click.option("--zoom", type=int, help="How many times to enlarge features or weights.")
@click.option("--model", help="Draw this model's scores on the image, not features.")
@click.option("--scale", type=float, help="With --model: how much the image is shrunk.")
@click.option("--stride", type=int, help="With --model: pixels from one window to the next.")
@click.option("--component", type=int, help="With --model: which component, from 0.")
def show(subject: str, out: Path, model: str | None, **options: Any) -> None:
    """Draw an image's features, or a model's weights or scores.

    A model is a file, or the name of a bundled one such as person. Scores need an image and
    --model.
    """
    pictures.check_output("--out", out, [subject, model])
    if is_video(subject):
        raise click.UsageError(f"this draws an image or a model, not a video: {subject}")
    given = shared.given(options)
    if model is not None:
        _allow(given, "a score map", "scale", "stride", "component")
        picture = draw.draw_score_map(Detector.open(model), subject, **given)
    elif Path(subject).suffix.lower() in IMAGE_SUFFIXES:
        _allow(given, "an image's features", "descriptor", "backdrop", "zoom")
        descriptor = _DESCRIPTORS[given.pop("descriptor", "hog")]()
        picture = draw.draw_features(subject, descriptor, **given)
    else:
        _allow(given, "a model's weights", "zoom")
        picture = draw.draw_weights(Detector.open(subject), **given)
    pictures.save(picture, out)


def _allow(given: dict[str, Any], picture: str, *names: str) -> None:
    for name in given:
        if name not in names:
            raise click.UsageError(f"--{name} does not apply to {picture}")
