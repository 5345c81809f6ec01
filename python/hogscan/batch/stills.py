"""Detection in many still images."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from hogscan.batch.inputs import expand
from hogscan.batch.model import Model
from hogscan.boxes import Detections
from hogscan.errors import ImageError
from hogscan.images import ImageLike, Pixels, is_one_image, load_image
from hogscan.threads import parallel_map

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Failure:
    """Stands in a batch for the detections of a file that could not be read or scanned.

    Using it as detections raises an ImageError, so it is never taken for an empty scene.
    """

    error: str
    """The file's name and the cause."""

    def __str__(self) -> str:
        return self.error

    def __getattr__(self, name: str) -> NoReturn:
        is_result = name in Detections.__annotations__ or name in vars(Detections)
        if is_result and not name.startswith("_"):
            raise ImageError(self.error)
        raise AttributeError(name)

    def __len__(self) -> NoReturn:
        raise ImageError(self.error)

    def __getitem__(self, index: object) -> NoReturn:
        raise ImageError(self.error)


Outcome: TypeAlias = Detections | Failure


def detect_batch(
    detector: Model,
    paths: ImageLike | Iterable[ImageLike],
    *,
    client: "Client | None" = None,
    **options: Any,
) -> Iterator[tuple[Any, Outcome]]:
    """Each path with its detections, or with a `Failure`: lazily, and in input order.

    `paths` is any iterable of files, or one image, folder or pattern. `options` are those of
    `detect`. The work is shared among all threads, or among the workers of a Dask `client`.
    """
    detector.check_options(**options)
    if isinstance(paths, str | os.PathLike):
        source = os.fspath(paths)
        names = expand(source)
        if (first := next(names, None)) is None:
            raise ImageError(f"{source}: the folder holds no images")
        paths = map(str if isinstance(paths, str) else Path, chain([first], names))
    elif is_one_image(paths):
        paths = [paths]  # type: ignore[list-item]
    return Scan(detector, options).over(paths, client)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Scan:
    """What is done to each image, on whichever thread or machine."""

    detector: Model
    options: Mapping[str, Any]
    draw: Callable[[str, Pixels, Detections], None] | None = None
    # A worker elsewhere has a working folder of its own.
    folder: Path = field(default_factory=Path.cwd)

    def over(
        self, images: Iterable[ImageLike], client: "Client | None"
    ) -> Iterator[tuple[Any, Outcome]]:
        if client is not None:
            from hogscan.batch.cluster import cluster_map

            yield from cluster_map(client, self, images, lost=_crashed)
            return
        images = iter(images)
        first = list(islice(images, 2))
        # A lone image is better off with all the threads to itself.
        spread = parallel_map if len(first) > 1 else map
        yield from spread(lambda image: (image, self(image)), chain(first, images))

    def __call__(self, image: ImageLike) -> Outcome:
        source = self.folder / image if isinstance(image, str | os.PathLike) else image
        try:
            pixels = load_image(source)
            found = self.detector.detect(pixels, **self.options)
        except (ValueError, MemoryError) as error:
            return failure(image, error, source)
        if self.draw is not None:
            self.draw(str(source), pixels, found)
        return found


def failure(image: ImageLike, error: Exception, opened: object = None) -> Failure:
    """`error`, naming the file once, as the user did, whatever name it was `opened` by."""
    cause = str(error) or "out of memory"
    if not isinstance(image, str | os.PathLike):
        return Failure(cause)
    return Failure(f"{os.fspath(image)}: {cause.removeprefix(f'{opened}: ')}")


def _crashed(image: ImageLike) -> Failure:
    return failure(image, RuntimeError("every worker that tried it died"))
