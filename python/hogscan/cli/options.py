"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from hogscan.threads import MAX_THREADS, set_num_threads

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)

_SEARCH = (
    click.option("--min-height", type=float, help="The smallest object to look for, in pixels."),
    click.option("--max-height", type=float, help="The largest object to look for, in pixels."),
    click.option("--stride", type=int, help="Pixels from one window to the next."),
    click.option("--scale-step", type=float, help="The ratio of one scale to the next, above 1."),
)


def search(command: Command) -> Command:
    """Adds the options of `Detector.detect` that say where to look."""
    for option in reversed(_SEARCH):
        command = option(command)
    return command


def _use_threads(_: click.Context, __: click.Parameter, count: int | None) -> None:
    if count is not None:
        set_num_threads(count)


threads = click.option(
    "--threads",
    type=click.IntRange(1, MAX_THREADS),
    callback=_use_threads,
    expose_value=False,
    help="By default, all cores.",
)
progress = click.option(
    "--progress/--no-progress", default=None, help="By default, shown on a terminal."
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}
