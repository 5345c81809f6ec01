"""Part detectors, scanned inside each candidate, and the ways to fuse them (thesis chapter 7)."""

from hogscan.rescoring.parts.fusions import ACC, FVACC, SHC, VSN, ClusterSHC, PartFusion
from hogscan.rescoring.parts.part import Part, Responses
from hogscan.rescoring.parts.stage import RescoreParts

__all__ = [
    "ACC",
    "FVACC",
    "SHC",
    "VSN",
    "ClusterSHC",
    "Part",
    "PartFusion",
    "RescoreParts",
    "Responses",
]
