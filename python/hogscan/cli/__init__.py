"""The `hogscan` command. Each subcommand is a module here, imported only when it is wanted."""

import gc
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from hogscan._core import runtime

COMMANDS = ("detect", "train", "evaluate", "show")
INTERRUPTED = 130
# After Ctrl-C, the seconds that other threads have to finish what they are writing.
_GRACE = 0.25


class Stopped(click.ClickException):
    """The command could not do its job. Status 1 is kept for a job done with some bad inputs."""

    exit_code = 2


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Runs as the whole process, which `main()` and click's test runner do not assume."""
        if sys.argv[1:2] == ["detect"]:
            # Detection has no use for BLAS, whose threads are slow to start and then spin.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Imports make many objects and no garbage.
        gc.set_threshold(100_000)
        try:
            return super().__call__(*args, **kwargs)
        except SystemExit as leaving:
            if leaving.code == INTERRUPTED:
                timer = threading.Timer(_GRACE, os._exit, [INTERRUPTED])
                timer.daemon = True
                timer.start()
            if leaving.code == Stopped.exit_code:
                # Output that a full disk refused would be tried again, and reported again.
                with suppress(OSError):
                    sys.stdout.close()
            gc.freeze()  # Spares the collections at exit.
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough.
        except OSError as error:
            cause = error.strerror or str(error)
            raise Stopped(f"{error.filename}: {cause}" if error.filename else cause) from error
        except (ValueError, ModuleNotFoundError) as error:
            raise Stopped(str(error)) from error
        except MemoryError as error:
            raise Stopped("out of memory") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(runtime.VERSION, prog_name="hogscan")
def main() -> None:
    """Find people, or objects you train it on, in images and video."""
