"""Progress and errors on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click


class Messages:
    """Tells of bad inputs only."""

    def frame(self, index: int) -> None:
        pass

    def finished(self, error: str | None) -> None:
        if error is not None:
            click.echo(printable(error), err=True)


class Bar(Messages):
    def __init__(self, total: int, done: int) -> None:
        from tqdm import tqdm

        self.bar = tqdm(total=total, initial=done, unit="file", miniters=0, dynamic_ncols=True)

    def frame(self, index: int) -> None:
        self.bar.set_postfix_str(f"frame {index + 1}", refresh=False)
        self.bar.update(0)

    def finished(self, error: str | None) -> None:
        if error is not None:
            self.bar.write(printable(error), sys.stderr)
        self.bar.update()


@contextmanager
def reporting(total: int, done: int, bar: bool) -> Iterator[Messages]:
    if not bar:
        yield Messages()
        return
    shown = Bar(total, done)
    with shown.bar:
        yield shown


def printable(message: str) -> str:
    """One line in which a file's name cannot pass for commands to the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in message)
