"""What is tried, and what the thesis's text reports for it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from hogscan import descriptors as d
from hogscan.descriptors import CHOG, HOG, Descriptor, stages
from hogscan.fusion import Fusion, Greedy, MeanShift


@dataclass(frozen=True)
class WindowHaar(Descriptor):
    """Generalised wavelets normalised as one vector, as the thesis has it. It is slow to scan."""

    def stages(self) -> stages.Stage:
        responses = d.Haar(block=1, norm="none")
        rows, columns, _ = responses.shape((64, 128))
        window = stages.grouped(responses.stages(), (columns, rows), (2, 2))
        return stages.normalised(window, stages.norm_steps("L2", responses.epsilon))


@dataclass(frozen=True)
class Classifier:
    """A window classifier to train and test."""

    descriptor: Descriptor = HOG()
    window: tuple[int, int] = (64, 128)
    height: float = 96
    """The person's, in the window."""
    people: str = "INRIA"
    kernel: bool = False
    seed: int = 0


@dataclass(frozen=True)
class Scan:
    """A way to run the default classifier over whole photographs."""

    fusion: Fusion = MeanShift(sigma=(8 / 64, 16 / 128, math.log(1.3)), score="mass")
    scale_step: float = 1.05
    stride: int = 8


class Row(NamedTuple):
    name: str
    experiment: Classifier | Scan
    thesis: str = ""


class Table(NamedTuple):
    """Its rows are compared with the first."""

    title: str
    rows: list[Row]
    plotted: bool = True


def _hog(name: str, thesis: str = "", **settings: object) -> Row:
    return Row(name, Classifier(HOG(**settings)), thesis)


def _chog(name: str, thesis: str, **settings: object) -> Row:
    return Row(name, Classifier(CHOG(block_stride=8, **settings)), thesis)


def _shift(name: str, thesis: str = "", stride: int = 8, **settings: object) -> Row:
    return Row(name, Scan(replace(Scan.fusion, **settings), stride=stride), thesis)


_DESCRIPTORS = [
    _hog("R-HOG", "11%"),
    Row("R-HOG, Gaussian kernel", Classifier(kernel=True), "−3"),
    Row("R2-HOG", Classifier(d.R2HOG()), "−2"),
    _chog("C-HOG", "slightly better"),
    Row("EC-HOG", Classifier(d.ECHOG()), "C-HOG's +5"),
    Row("Haar, normalised by window", Classifier(WindowHaar()), "much worse"),
    Row("Haar, normalised by block", Classifier(d.Haar())),
    Row("Plain Haar", Classifier(d.Haar(generalised=False, sizes=(16, 32)))),
    Row("PCA-SIFT", Classifier(d.PCASIFT()), "much worse"),
    Row("G-ShapeC", Classifier(d.ShapeContext()), "+33"),
    Row("E-ShapeC", Classifier(d.ShapeContext(vote="binary")), "+33"),
    Row("FHOG", Classifier(d.FHOG())),
]
_ON_MIT = {
    "R-HOG": "near perfect",
    "R-HOG, Gaussian kernel": "near perfect",
    "C-HOG": "near perfect",
    "Haar, normalised by block": "worse",
    "Plain Haar": "generalised's +6.5",
    "PCA-SIFT": "worse",
    "G-ShapeC": "worse",
}

CELLS, BLOCKS = (6, 8, 12), (1, 2, 3, 4)
SIZES = {
    (cell, block): Classifier(
        HOG()
        if (cell, block) == (8, 2)
        else HOG(cell=cell, block=block, block_stride=cell * block // 2)
    )
    for cell in CELLS
    for block in BLOCKS
}

CLASSIFIERS = [
    Table("Descriptors on INRIA (Fig. 4.9b)", _DESCRIPTORS),
    Table(
        "Descriptors on MIT (Fig. 4.9a)",
        [
            Row(name, replace(classifier, people="MIT"), _ON_MIT[name])
            for name, classifier, _ in _DESCRIPTORS
            if name in _ON_MIT
        ],
    ),
    Table(
        "Training again with another seed",
        [Row(f"Seed {seed}", Classifier(seed=seed)) for seed in range(4)],
        plotted=False,
    ),
    Table(
        "Colour and gamma (4.3.1)",
        [
            _hog("RGB", "11%"),
            _hog("Grey", "+1.5", colour="grey"),
            _hog("LAB", "alike", colour="lab"),
            _hog("Square root", "−1", gamma="sqrt"),
            _hog("Logarithm", "+2", gamma="log"),
        ],
        plotted=False,
    ),
    Table(
        "Masks and smoothing (Table 4.1, Fig. 4.4a)",
        [
            _hog("Centred", "11%"),
            _hog("Uncentred", "+1.5", mask="uncentred"),
            _hog("Cubic", "+1", mask="cubic"),
            _hog("Diagonal", "+1.5", mask="diagonal"),
            _hog("Sobel", "+3", mask="sobel"),
            _hog("σ = 2", "+9", smoothing=2),
        ],
    ),
    Table(
        "Bins and votes (4.3.3, Fig. 4.4b)",
        [
            _hog("9 bins", "11%"),
            *(_hog(f"{bins} bins", "worse", bins=bins) for bins in (4, 6)),
            _hog("12 bins", "alike", bins=12),
            _hog("18 signed bins", "worse", bins=18, signed=True),
            _hog("Square-root votes", "slightly worse", vote="sqrt"),
            _hog("Binary votes", "+5", vote="binary"),
        ],
    ),
    Table(
        "Overlap and blocks (Figs. 4.4c, 4.6)",
        [
            _hog("Stride 8", "11%"),
            _hog("Stride 16", "+5", block_stride=16),
            _hog("Stride 4", "stride 16's −4", block_stride=4),
            _hog("No Gaussian window", "+1", gaussian=None),
            _hog("Tall blocks, 1×2", "+1", block=(1, 2)),
            _hog("Wide blocks, 2×1", "worse than tall", block=(2, 1)),
            Row(
                "Two scales",
                Classifier(d.Joined((HOG(), HOG(cell=4, block=3, block_stride=8)))),
                "−3",
            ),
        ],
    ),
    Table(
        "Normalisation (Fig. 4.4d)",
        [
            _hog("L2-Hys", "11%"),
            _hog("L2", "alike", norm="L2"),
            _hog("L1-sqrt", "alike", norm="L1-sqrt"),
            _hog("L1", "+5", norm="L1"),
            _hog("None", "+27", norm="none"),
            Row("Centre-surround", Classifier(d.CentreSurroundHOG()), "+2"),
        ],
    ),
    Table(
        "C-HOG's geometry (Fig. 4.7)",
        [
            _chog("Radius 4, 2 rings, 4 sectors", ""),
            _chog("Divided centre", "alike", divided=True),
            _chog("3 rings", "alike", rings=3),
            _chog("2 sectors", "worse", sectors=2),
            _chog("12 sectors", "+1.3", sectors=12),
            _chog("Radius 3", "alike", radius=3),
            _chog("Radius 5", "alike", radius=5),
            _chog("Expansion 3", "alike", expansion=3),
        ],
    ),
    Table(
        "The window's margin (Fig. 4.8a)",
        [
            _hog("64×128", "11%"),
            Row("48×112", Classifier(window=(48, 112)), "+4"),
            Row("64×128, person 112 px", Classifier(height=112), "about +4"),
        ],
    ),
]

_SPREADS = [(4, 4), (4, 8), (8, 8), (8, 12), (8, 16), (12, 12), (12, 16), (12, 24), (8, 4), (16, 8)]
_TABLE_5_2 = {
    4: (0.738, 0.755, 0.748, 0.746, 0.751, 0.688, 0.687, 0.686, 0.726, 0.614),
    8: (0.737, 0.759, 0.743, 0.740, 0.739, 0.679, 0.677, 0.677, 0.728, 0.617),
}


def _spatial(stride: int) -> list[Row]:
    rows = [
        _shift(f"{x}×{y}", f"{ap:.1%}", stride, sigma=(x / 64, y / 128, math.log(1.3)))
        for (x, y), ap in zip(_SPREADS, _TABLE_5_2[stride], strict=True)
    ]
    return sorted(rows, key=lambda row: row.name != "8×16")


SCANS = [
    Table(
        "Weight function (Fig. 5.3a)",
        [
            _shift("Hard clipping", "73.9%"),
            _shift("Soft, a = 10", "74.6%", weight="soft"),
            _shift("Soft, a = 5", "66.1%", weight="soft", a=5),
            _shift("Sigmoid", "66.7%", weight="sigmoid", a=4.1, c=0.029),
            _shift("Hard, scored by best hit", score="max"),
            Row("Greedy", Scan(Greedy(iou=0.3, overlap=0.65))),
        ],
    ),
    Table(
        "Scale step (Fig. 5.3b)",
        [
            Row(str(step), Scan(scale_step=step), ap)
            for step, ap in {1.05: "73.9%", 1.01: "75.4%", 1.1: "70.8%", 1.3: "61.8%"}.items()
        ],
    ),
    Table(
        "Window stride (Table 5.1)",
        [
            Row(str(stride), Scan(stride=stride), ap)
            for stride, ap in {8: "73.9%", 4: "73.5%", 12: "70.2%", 16: "65.5%"}.items()
        ],
    ),
    Table(
        "Smoothing in scale (Fig. 5.3c)",
        [
            _shift(f"log {ratio}", ap, sigma=(8 / 64, 16 / 128, math.log(ratio)))
            for ratio, ap in {1.3: "73.9%", 1.1: "71.5%", 1.6: "75.0%"}.items()
        ],
        plotted=False,
    ),
    Table("Smoothing in position, stride 8 (Table 5.2)", _spatial(8)),
    Table("Smoothing in position, stride 4 (Table 5.2)", _spatial(4), plotted=False),
]


def experiments() -> dict[Classifier | Scan, str]:
    """Each distinct experiment, with a name."""
    names: dict[Classifier | Scan, str] = {}
    for table in CLASSIFIERS + SCANS:
        for row in table.rows:
            names.setdefault(row.experiment, f"{table.title}: {row.name}")
    for (cell, block), classifier in SIZES.items():
        names.setdefault(classifier, f"{block}×{block} cells of {cell} px")
    return names
