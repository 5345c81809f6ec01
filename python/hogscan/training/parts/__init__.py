"""Training part detectors and their fusion (thesis chapter 7).

`layout` picks blank parts, `candidates` gathers the boxes to learn from, `detectors` fits the parts
while it realigns them, and `fusing` fits the classifier that combines them.
"""

from hogscan.training.parts.fusing import FUSIONS
from hogscan.training.parts.layout import blank_part, nominal_parts
from hogscan.training.parts.trainer import PartsTrainer

__all__ = ["FUSIONS", "PartsTrainer", "blank_part", "nominal_parts"]
