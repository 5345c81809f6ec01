"""Several descriptors as one."""

from dataclasses import dataclass

from hogscan import records
from hogscan.descriptors import stages
from hogscan.descriptors.base import Descriptor
from hogscan.descriptors.stages import Stage

MAX_PARTS = 16


@dataclass(frozen=True)
class Joined(Descriptor):
    """The features of `parts` side by side, with their blocks centred on each other.

    The grid has the longest of their strides, which the others must divide. A part with a shorter
    stride gives each position all the blocks that it has there, row by row.
    """

    parts: tuple[Descriptor, ...]

    def __post_init__(self) -> None:
        self._settle(parts=records.members("parts", self.parts, Descriptor, 1, MAX_PARTS))
        for part in self.parts:
            if part.border != self.border:
                raise ValueError(f"{type(part).__name__} treats borders unlike the other parts")
        self.stages()

    def stages(self) -> Stage:
        parts = [part.stages() for part in self.parts]
        width, height = (max(part.stride[axis] for part in parts) for axis in (0, 1))
        for index, part in enumerate(parts):
            x, y = part.stride
            if width % x or height % y:
                raise ValueError(
                    f"the parts' strides must divide the longest, {width}×{height}, and {x}×{y} "
                    "does not; set block_stride"
                )
            if (count := (width // x, height // y)) != (1, 1):
                parts[index] = stages.grouped(part, count, count)
        return stages.joined(parts)
