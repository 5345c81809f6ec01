"""Drawing curves with Matplotlib."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogscan.files import PathLike, atomic_write

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MISS_RATE_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1)
_DASHES = ("-", "--", ":")
_LEGEND_INSIDE, _LEGEND_ROWS = 5, 20


class Line(NamedTuple):
    name: str
    x: NDArray[np.float64]
    y: NDArray[np.float64]


@contextmanager
def figure(path: PathLike | None, panels: int) -> Iterator[tuple["Figure", list["Axes"]]]:
    """A figure that is saved to `path`, or without one left for a notebook or `pyplot.show`."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError("plots need Matplotlib: pip install 'hogscan[plot]'") from error
    size = (5.5 * panels, 4.5)
    if path is None:
        from matplotlib import pyplot

        drawing = pyplot.figure(figsize=size, layout="constrained")
    else:
        drawing = Figure(figsize=size, layout="constrained")
    yield drawing, [drawing.add_subplot(1, panels, panel + 1) for panel in range(panels)]
    if path is not None:
        with atomic_write(path) as temporary:
            drawing.savefig(temporary, format=Path(path).suffix[1:] or "png", dpi=150)


def precisions(axes: "Axes", lines: Sequence[Line]) -> None:
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
    _draw(axes, lines, "steps-pre")


def miss_rates(axes: "Axes", lines: Sequence[Line], unit: str, span: tuple[float, float]) -> None:
    """Both axes are logarithmic, so zeros are drawn along their edges."""
    least = min(line.y.min() for line in lines)
    ticks = [tick for tick in _MISS_RATE_TICKS if tick >= min(least / 2.5, 0.1)]
    axes.set(xscale="log", yscale="log", xlim=span, ylim=(ticks[0] * 0.95, 1.05))
    axes.set(xlabel=unit, ylabel="Miss rate")
    axes.set_yticks(ticks, [f"{tick:.0%}" for tick in ticks])
    axes.set_yticks([], minor=True)
    visible = [
        Line(name, np.append(x, span[1]).clip(span[0] / 2), np.append(y, y[-1]).clip(ticks[0]))
        for name, x, y in lines
    ]
    _draw(axes, visible, "steps-post")


def _draw(axes: "Axes", lines: Sequence[Line], steps: str) -> None:
    handles = [
        axes.plot(x, y, drawstyle=steps, linestyle=_DASHES[index // 10 % len(_DASHES)])[0]
        for index, (_, x, y) in enumerate(lines)
    ]
    axes.grid(alpha=0.3)
    names = [line.name for line in lines[:_LEGEND_ROWS]]
    if len(lines) <= _LEGEND_INSIDE:
        legend = axes.legend(handles, names, loc="lower left")
    else:
        title = f"first {len(names)} of {len(lines)}" if len(names) < len(lines) else None
        legend = axes.legend(handles[: len(names)], names, loc=(1.02, 0), fontsize=8, title=title)
    for text in legend.get_texts():
        text.set_parse_math(False)
