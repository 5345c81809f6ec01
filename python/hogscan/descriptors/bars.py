"""R2-HOG: histograms of bars beside those of gradients."""

from dataclasses import dataclass, replace

from hogscan import records
from hogscan.descriptors import stages
from hogscan.descriptors.hog import HOG
from hogscan.descriptors.stages import Stage


@dataclass(frozen=True, kw_only=True)
class R2HOG(HOG):
    """R-HOG, and the same blocks again for the second derivative (section 4.1.3).

    bar: the sigma of the bar filter in pixels. It responds most to strips twice as wide.
        From 2 up, and with an even block stride, it is sampled at every other pixel.

    A block holds the gradients' histograms and then the bars', normalised apart. A bar's angle is
    the direction across it and has no sign, so where `signed` is set bars take half of `bins`.
    See `HOG` for the other settings.
    """

    bar: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(bar=records.real("bar", self.bar, 0.5, 32))

    def stages(self) -> Stage:
        unsigned = replace(self, signed=False, bins=(self.bins + 1) // 2) if self.signed else self
        # Where it costs no detail and keeps step with the blocks, every other pixel is enough.
        across, down = records.pair(self.block_stride or self.cell)
        step = 2 if self.bar >= 2 and across % 2 == down % 2 == 0 else 1
        bars = stages.bars(unsigned._binning(), self.colour, str(self.gamma), self.bar, step)
        return stages.joined([super().stages(), self._blocks(bars)])
