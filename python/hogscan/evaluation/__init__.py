"""How good a detector is: on whole images, and on single windows."""

from hogscan.evaluation.curves import Curve, DetCurve, det_curve
from hogscan.evaluation.report import Mistake, Report
from hogscan.evaluation.scoring import evaluate

__all__ = ["Curve", "DetCurve", "Mistake", "Report", "det_curve", "evaluate"]
