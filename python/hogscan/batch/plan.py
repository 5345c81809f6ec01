"""What a run will read and write, settled and checked before any work starts."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from hogscan.batch.drawings import Drawings, common_folder
from hogscan.batch.inputs import expand, is_within, located, search_root
from hogscan.batch.names import Names, Tally
from hogscan.errors import HogscanError
from hogscan.video import is_video


class Plan:
    """The inputs that `sources` stand for, and where their drawings go.

    With `frames`, each folder among the sources is one video.
    """

    def __init__(
        self, sources: Iterable[str], frames: bool, draw: Path | None, labels: Sequence[str]
    ) -> None:
        self.frames = frames
        self._draw = draw and draw.resolve()
        self._passed_over: str | None = None
        self._searched: set[str] = set()
        self.names = Names(name for source in sources for name in self._expand(source))
        if not self.names:
            raise HogscanError("no images were found; name videos one by one, or by a pattern")
        self.videos = sum(map(self.is_video, self.names))
        self.drawings = None
        if self._draw:
            folders = (os.path.split(located(name))[0] for name in self.names)
            root = common_folder([*self._searched, common_folder(folders)])
            self.drawings = Drawings(self._draw, root, tuple(labels))

    def is_video(self, name: str) -> bool:
        return (self.frames and Path(name).is_dir()) or is_video(name)

    def check_inputs_are_safe(self, results: Sequence[Path], also_read: Sequence[Path]) -> None:
        """Refuses to write `results`, or any drawing, over an input, under whatever name."""
        inputs = None
        for path in chain(results, self._targets()):
            if path.is_file():
                if inputs is None:
                    read = chain(map(Path, self.names), also_read)
                    inputs = Tally(_identity(file) for file in read if os.path.exists(file))  # noqa: PTH110
                if inputs.count(_identity(path)):
                    raise HogscanError(f"{path} is an input, and will not be written over")

    def check_drawings_are_new(self) -> None:
        if self._passed_over:
            raise HogscanError(
                f"{self._passed_over} is in the --draw folder, which is not searched; "
                "draw elsewhere, or pass --overwrite if it is an earlier drawing"
            )
        for path in self._targets():
            if path.exists():
                raise HogscanError(f"{path} exists; pass --overwrite to replace it")

    def _expand(self, source: str) -> Iterator[str]:
        root = search_root(source)
        if root is None or (self.frames and root == source):
            yield source
            return
        root = os.path.realpath(root)
        if self._draw:
            self._searched.add(root)
        avoided = str(self._draw) if self._draw and not is_within(root, str(self._draw)) else None
        for name in expand(source):
            if avoided and is_within(located(name), avoided):
                self._passed_over = name
            else:
                yield name

    def _targets(self) -> Iterator[Path]:
        if self.drawings:
            yield from (self.drawings.target(name, self.is_video(name)) for name in self.names)


def _identity(file: Path) -> str:
    status = file.stat()
    return f"{status.st_dev}:{status.st_ino}"
