//! Fusion of overlapping hits into detections.
