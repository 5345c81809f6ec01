"""Which sample a saved detection belongs to."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from hogscan.datasets import Dataset
from hogscan.datasets.finder import name_parts
from hogscan.datasets.formats.coco import id_key


class Lookup:
    """Each method gives a sample's index, or None for an image that is not in the data set."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._known: dict[str, int | None] = {}
        self._sequence_of: dict[str, str] = {}
        self._claimed: dict[int, str] = {}
        self._frames = {(s.sequence.name, s.frame): i for i, s in enumerate(dataset) if s.sequence}
        self.sequences = list(dict.fromkeys(name for name, _ in self._frames))

    def by_name(self, name: str) -> int | None:
        """The sample whose name ends most like `name`, since the two may start anywhere."""
        if name not in self._known:
            self._known[name] = self._claim(self._closest(name), name)
        return self._known[name]

    def by_id(self, image_id: object) -> int | None:
        """By COCO id. Without ids in the data set, the id is the name or the number in it."""
        key = id_key(image_id)
        if key in self._ids:
            return self._ids[key]
        return None if isinstance(image_id, int) else self.by_name(key)

    def by_frame(self, source: str, frame: int) -> int | None:
        """`source` is a path with the sequence's name in it, unless there is only one sequence."""
        if not self.sequences:
            raise ValueError("these detections are of video frames, but the data set is not video")
        if source not in self._sequence_of:
            parts = [form for part in name_parts(source) for form in (part, Path(part).stem)]
            named = [name for part in parts for name in self.sequences if name.casefold() == part]
            if not named and len(self.sequences) > 1:
                raise ValueError(f"{source!r} names none of the sequences {self.sequences}")
            self._sequence_of[source] = (named or self.sequences)[-1]
        return self._claim(self._frames.get((self._sequence_of[source], frame)), source)

    def _claim(self, index: int | None, name: str) -> int | None:
        """Keeps the detections of two images from being scored as those of one."""
        if index is not None:
            other = self._claimed.setdefault(index, name)
            if other != name and _parts(other) != _parts(name):
                sample = self._dataset[index].name
                raise ValueError(f"both {other!r} and {name!r} could be the image {sample!r}")
        return index

    def _closest(self, name: str) -> int | None:
        parts = _parts(name)
        if same := [i for i in self._endings.get(parts, ()) if self._dataset[i].name == name]:
            return same[0]
        for start in range(len(parts)):
            if found := self._endings.get(parts[start:]):
                # One name must end with the whole of the other: a/1.jpg is not b/1.jpg.
                whole = [i for i in found if len(self._names[i]) == len(parts) - start]
                found = whole or (found if start == 0 or len(parts) - start > 1 else [])
                if len(found) > 1:
                    first, second = (self._dataset[index].name for index in found[:2])
                    raise ValueError(f"{name!r} could be the image {first!r} or {second!r}")
                if found:
                    return found[0]
        # Paths from different machines may share nothing but a file name that is unique.
        found = self._endings.get(parts[-1:], [])
        return found[0] if len(found) == 1 and not self.sequences else None

    @cached_property
    def _names(self) -> list[tuple[str, ...]]:
        return [_parts(sample.name) for sample in self._dataset]

    @cached_property
    def _endings(self) -> dict[tuple[str, ...], list[int]]:
        endings = defaultdict(list)
        for index, parts in enumerate(self._names):
            for start in range(len(parts)):
                endings[parts[start:]].append(index)
        return endings

    @cached_property
    def _ids(self) -> dict[str, int]:
        ids = {id_key(s.image_id): i for i, s in enumerate(self._dataset) if s.image_id is not None}
        if ids:
            return ids
        numbered = (end for end in self._endings if len(end) == 1 and end[0].isdecimal())
        return {str(int(e[0])): self._endings[e][0] for e in numbered if len(self._endings[e]) == 1}


def _parts(name: str) -> tuple[str, ...]:
    """MOTChallenge's frames are named without their folder img1."""
    return tuple(part for part in name_parts(name) if part != "img1")
