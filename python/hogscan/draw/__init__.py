"""Pictures of detections, features, weights, scores and mistakes."""

from hogscan.draw.boxes import draw_boxes
from hogscan.draw.glyphs import draw_features, draw_weights
from hogscan.draw.mistakes import draw_errors
from hogscan.draw.scores import draw_score_map

__all__ = ["draw_boxes", "draw_errors", "draw_features", "draw_score_map", "draw_weights"]
