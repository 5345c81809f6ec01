"""Descriptors: immutable objects that turn an image into a grid of features."""

from hogscan.descriptors import opencv as opencv
from hogscan.descriptors.base import Descriptor, Features
from hogscan.descriptors.fhog import FHOG
from hogscan.descriptors.hog import HOG

__all__ = ["FHOG", "HOG", "Descriptor", "Features"]
