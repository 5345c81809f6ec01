"""Rebuilds a bundled model."""

import pkgutil
from importlib import import_module
from pathlib import Path

import click

from hogscan import pretrained
from hogscan.errors import HogscanError

_MODULES = pkgutil.iter_modules([str(Path(__file__).parent)])
_NAMES = [each.name.replace("_", "-") for each in _MODULES if each.name.startswith("person")]


@click.command()
@click.argument("name", type=click.Choice(_NAMES))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="HOGSCAN_DATA",
    show_envvar=True,
    default="../shared/data",
    help="The folder that holds people/ and backgrounds/.",
)
@click.option("--out", type=click.Path(path_type=Path), help="By default, the bundled file.")
def main(name: str, data: Path, out: Path | None) -> None:
    """Train the bundled model NAME afresh."""
    recipe = import_module(f"hogscan.pretrained.recipes.{name.replace('-', '_')}")
    out = out or pretrained.FOLDER / f"{name}{pretrained.SUFFIX}"
    try:
        recipe.build(data).save(out)
    except (HogscanError, OSError) as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"Wrote {out}", err=True)


if __name__ == "__main__":
    main()
