"""Runs the experiments that have no saved result yet, prints the tables and draws the plots."""

import hashlib
import time
from pathlib import Path

import click
import numpy as np
from benches.harness import DATA
from benches.study import plan, report, scenes, windows
from benches.study.data import Data
from benches.study.uncertainty import Result

from hogscan.files import atomic_write


@click.command(help=__doc__)
@click.option("--out", type=click.Path(path_type=Path), default="out/study", show_default=True)
@click.option("--every", type=click.IntRange(1, 40), default=1, help="Use every nth image only.")
def main(out: Path, every: int) -> None:
    if not DATA.is_dir():
        raise click.ClickException(f"no research data at {DATA}; set HOGSCAN_DATA")
    data, results = Data(DATA, every), {}
    (out / "results").mkdir(parents=True, exist_ok=True)
    names = plan.experiments()
    for number, (experiment, name) in enumerate(names.items(), 1):
        click.echo(f"{number}/{len(names)} {name}", err=True)
        results[experiment] = _result(experiment, data, out / "results")
    report.print_tables(results)
    report.draw(results, out)
    minutes = sum(result["seconds"] for result in results.values()) / 60
    print(f"The {len(results)} experiments took {minutes:.1f} minutes of CPU time.")


def _result(experiment: plan.Classifier | plan.Scan, data: Data, folder: Path) -> Result:
    key = hashlib.sha256(repr((experiment, data.every)).encode()).hexdigest()
    path = folder / f"{key[:16]}.npz"
    if not path.exists():
        start = time.process_time()
        chapter = scenes if isinstance(experiment, plan.Scan) else windows
        result = chapter.measure(experiment, data)
        with atomic_write(path) as temporary:
            np.savez_compressed(temporary, seconds=time.process_time() - start, **result)
    with np.load(path) as saved:
        return dict(saved)


if __name__ == "__main__":
    main()
