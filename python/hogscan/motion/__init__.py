"""Motion descriptors, and the second stages that use them."""

from hogscan.motion.base import MotionDescriptor
from hogscan.motion.descriptors import MBH, IMHcd, IMHdiff, IMHmd, IMHwd, STDiff
from hogscan.motion.persistence import Persistence
from hogscan.motion.stages import Fuse, MotionFeatures, VideoFeatures, VideoRescore

__all__ = [
    "MBH",
    "Fuse",
    "IMHcd",
    "IMHdiff",
    "IMHmd",
    "IMHwd",
    "MotionDescriptor",
    "MotionFeatures",
    "Persistence",
    "STDiff",
    "VideoFeatures",
    "VideoRescore",
]
