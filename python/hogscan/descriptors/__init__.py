"""Descriptors: immutable objects that turn an image into a grid of features."""

from hogscan.descriptors import opencv as opencv
from hogscan.descriptors.bars import R2HOG
from hogscan.descriptors.base import Descriptor, Features
from hogscan.descriptors.circular import CHOG, ECHOG, ShapeContext
from hogscan.descriptors.fhog import FHOG
from hogscan.descriptors.haar import Haar
from hogscan.descriptors.hog import HOG
from hogscan.descriptors.joined import Joined
from hogscan.descriptors.pca import PCASIFT
from hogscan.descriptors.surround import CentreSurroundHOG

__all__ = [
    "CHOG",
    "ECHOG",
    "FHOG",
    "HOG",
    "PCASIFT",
    "R2HOG",
    "CentreSurroundHOG",
    "Descriptor",
    "Features",
    "Haar",
    "Joined",
    "ShapeContext",
]
