"""scikit-image's `feature.hog`."""

from hogscan.compat.skimage.features import hog

__all__ = ["hog"]
