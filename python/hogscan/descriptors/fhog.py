"""The UoCTTI variant of HOG."""

from dataclasses import dataclass

from hogscan import records
from hogscan.descriptors import stages
from hogscan.descriptors.base import Descriptor
from hogscan.descriptors.hog import MAX_BINS, MAX_CELL, checked_tone
from hogscan.descriptors.stages import Stage
from hogscan.records import SizeLike


@dataclass(frozen=True, kw_only=True)
class FHOG(Descriptor):
    """Felzenszwalb's HOG: for each cell, 18 signed bins, 9 unsigned bins and 4 energies.

    Bins are centred on multiples of 20°. The energies are the cell's, as normalised by the blocks
    to its upper left, upper right, lower left and lower right. Unlike in the paper's code, the
    cells along the border are kept, so a 64×128 window gives 16×8×31.

    cell: a cell's size in pixels. bins: the number of unsigned bins.
    interpolate: share each vote between two bins, rather than give it to the nearest.
    colour, gamma and epsilon are as for `HOG`.
    """

    cell: SizeLike = 8
    bins: int = 9
    interpolate: bool = False
    colour: str = "rgb"
    gamma: str | None = "none"
    epsilon: float = 0.01

    def __post_init__(self) -> None:
        self._settle(
            cell=records.size("cell", self.cell, 1, MAX_CELL),
            bins=records.whole("bins", self.bins, 1, MAX_BINS // 2),
            interpolate=records.flag("interpolate", self.interpolate),
            **checked_tone(self.colour, self.gamma, self.epsilon),
        )

    def stages(self) -> Stage:
        # A vertical gradient lies exactly between two bins; the nudge decides it for the later.
        centre = 0.0 if self.interpolate else -1e-4
        bins = stages.binning(2 * self.bins, True, centre=centre, interpolate=self.interpolate)
        width, height = records.pair(self.cell)
        across, down = (stages.cell_profiles(n, 1, reach=n // 2) for n in (width, height))
        field = stages.gradient(bins, self.colour, str(self.gamma))
        terms, reach = stages.grid_terms(across, down), (width // 2, height // 2)
        cells = stages.histograms(field, terms, (width, height), reach)
        return stages.felzenszwalb(cells, self.epsilon)
