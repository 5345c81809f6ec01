"""Second stages: the scan proposes, and stronger classifiers judge the few windows that remain."""

from hogscan.rescoring import parts
from hogscan.rescoring.classifiers import BoostedTrees, Classifier, GaussianSVM, LinearScore
from hogscan.rescoring.features import View, WindowFeatures
from hogscan.rescoring.regression import BoxRegression
from hogscan.rescoring.stages import Rescore, Shortlist

__all__ = [
    "BoostedTrees",
    "BoxRegression",
    "Classifier",
    "GaussianSVM",
    "LinearScore",
    "Rescore",
    "Shortlist",
    "View",
    "WindowFeatures",
    "parts",
]
