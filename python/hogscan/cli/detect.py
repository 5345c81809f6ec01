"""`hogscan detect`."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import click

from hogscan.batch import formats
from hogscan.batch.coco_ids import annotated_ids, own_ids
from hogscan.batch.inputs import read_list
from hogscan.batch.model import Model
from hogscan.batch.plan import Plan
from hogscan.batch.results import Results, ResumableResults, journal_of, seen_from
from hogscan.batch.run import Run
from hogscan.cli import options as shared
from hogscan.cli.progress import reporting
from hogscan.detector import Detector
from hogscan.errors import HogscanError
from hogscan.files import is_stream
from hogscan.images import IMAGE_SUFFIXES
from hogscan.video import VIDEO_SUFFIXES

_MEDIA_SUFFIXES = {*IMAGE_SUFFIXES, *VIDEO_SUFFIXES}
_CONNECT_SECONDS = 10


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--list", "listing", type=click.File("rb"), help="Paths, one to a line; - for stdin.")
@click.option("--frames", is_flag=True, help="Take each folder as the frames of one video.")
@click.option("--model", default="person", show_default=True, help="A bundled model, or a file.")
@click.option("--threshold", type=float, help="The lowest score to report, from 0 to 1.")
@shared.search
@click.option("--out", type=shared.FILE, help="Write results here, not to standard output.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["jsonl", "csv", "coco", "mot"], case_sensitive=False),
    help="By default jsonl, unless --out ends in .csv, .json (coco) or, for a video, .txt (mot).",
)
@click.option(
    "--coco-ids", type=shared.FILE, help="COCO annotations whose ids the results should use."
)
@click.option(
    "--draw",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write annotated copies into this folder.",
)
@click.option("--resume", is_flag=True, help="Finish an earlier run into the same --out.")
@click.option("--overwrite", is_flag=True, help="Replace earlier results and drawings.")
@shared.threads
@click.option("--scheduler", metavar="ADDRESS", help="Share the images out on a Dask cluster.")
@shared.progress
def detect(
    paths: tuple[str, ...],
    listing: BinaryIO | None,
    frames: bool,
    model: str,
    out: Path | None,
    format_name: str | None,
    coco_ids: Path | None,
    draw: Path | None,
    resume: bool,
    overwrite: bool,
    scheduler: str | None,
    progress: bool | None,
    **options: Any,
) -> None:
    """Find objects in images and videos.

    PATHS are files, folders of images, or patterns such as "photos/**/*.jpg".

    The exit status is 0 if every input was scanned, 1 if some could not be, and 2 if the run
    itself failed.
    """
    if not paths and listing is None:
        raise click.UsageError("name at least one image, video or folder, or pass --list")
    if resume and overwrite:
        raise click.UsageError("pass --resume or --overwrite, not both")
    if out == Path("-"):
        out = None
    if resume and (out is None or is_stream(out)):
        raise click.UsageError("--resume needs --out to name a file")
    if out and out.suffix.lower() in {*_MEDIA_SUFFIXES, ".hogscan"}:
        raise click.UsageError(f"--out takes results as text, not {out}; for pictures, --draw DIR")
    if draw and draw.suffix.lower() in _MEDIA_SUFFIXES and not draw.is_dir():
        raise click.UsageError(f"--draw takes a folder, in which each copy keeps its name: {draw}")
    detector = Detector.open(model)
    detector.check_options(**options)

    sources = chain(paths, read_list(listing) if listing else ())
    plan = Plan(sources, frames, draw, detector.labels)
    form = _format(format_name, out, coco_ids, plan, detector.labels)
    also_read = [Path(name) for name in (model, coco_ids, getattr(listing, "name", None)) if name]
    plan.check_inputs_are_safe([out, journal_of(out)] if out else [], also_read)

    with ExitStack() as stack:
        results: Results
        left, resumed = plan.names, False
        if out and not is_stream(out):
            results = ResumableResults(out, form, _settings(detector, options, plan, out))
            stack.enter_context(results)
            if resume:
                left, resumed = results.resume(plan.names), results.resumed
            elif not overwrite:
                results.check_is_new()
        else:
            stream = stack.enter_context(out.open("ab")) if out else sys.stdout.buffer
            results = Results(stream, form)
        if not (overwrite or resumed):
            plan.check_drawings_are_new()
        client = stack.enter_context(_connect(scheduler)) if scheduler else None
        if progress is None:
            is_long = len(left) > 1 or plan.videos > 0
            progress = is_long and sys.stderr.isatty() and (bool(out) or not sys.stdout.isatty())
        total = len(plan.names)
        shown = stack.enter_context(reporting(total, total - len(left), progress))
        Run(detector, options, plan, form, results, shown, client).over(left)

    if results.failures:
        click.echo(f"{results.failures:,} of {total:,} inputs could not be scanned.", err=True)
        sys.exit(1)


def _format(
    name: str | None, out: Path | None, coco_ids: Path | None, plan: Plan, labels: Sequence[str]
) -> formats.Format:
    by_suffix = {".csv": "csv", ".json": "coco", ".txt": "mot" if plan.videos else "jsonl"}
    name = name or by_suffix.get(out.suffix.lower() if out else "", "coco" if coco_ids else "jsonl")
    if coco_ids and name != "coco":
        raise click.UsageError(f"--coco-ids is for COCO results, not {name}")
    if name == "coco":
        if plan.videos:
            raise click.UsageError("COCO results hold no video; pass --format jsonl, csv or mot")
        if coco_ids:
            return formats.Coco(annotated_ids(coco_ids, plan.names, labels))
        return formats.Coco(own_ids(plan.names, labels))
    if name == "mot":
        if not plan.videos == len(plan.names) == 1:
            raise click.UsageError("a MOTChallenge file holds one video, or one folder of --frames")
        return formats.Mot()
    return formats.Csv(timed=plan.videos > 0) if name == "csv" else formats.JsonLines()


def _settings(detector: Model, options: Mapping[str, Any], plan: Plan, out: Path) -> dict[str, Any]:
    """All that decides what is written, by the names that a refusal to resume will use."""
    drawings = plan.drawings
    return {
        "model": detector.fingerprint,
        **{f"--{name.replace('_', '-')}": value for name, value in options.items()},
        "--frames": plan.frames or None,
        "--draw": drawings and seen_from(out, str(drawings.folder)),
        "folder of inputs to draw": drawings and seen_from(out, drawings.root),
    }


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise HogscanError("--scheduler needs Dask: pip install 'hogscan[cluster]'") from None
    client: Any = Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    if not client.nthreads():
        click.echo(f"Waiting for a worker to join {address}.", err=True)
    return client
