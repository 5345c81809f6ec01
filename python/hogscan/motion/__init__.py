"""Motion descriptors, and the second stages that use them."""

from hogscan.motion.descriptors import MBH, IMHcd, IMHdiff, IMHmd, IMHwd, MotionDescriptor, STDiff

__all__ = ["MBH", "IMHcd", "IMHdiff", "IMHmd", "IMHwd", "MotionDescriptor", "STDiff"]
