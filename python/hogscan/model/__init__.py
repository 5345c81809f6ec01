"""What a detector has learned, and the file that stores it."""

from hogscan.model.definition import Calibration, Component, Model
from hogscan.model.stage import Hits, Scene, SecondStage

__all__ = ["Calibration", "Component", "Hits", "Model", "Scene", "SecondStage"]
