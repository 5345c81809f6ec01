"""Pictures of detections, descriptors and flow."""

from hogscan.draw.boxes import draw_boxes

__all__ = ["draw_boxes"]
