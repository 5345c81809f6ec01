"""Video in and out. Video files need PyAV, which the `video` extra installs."""

from hogscan.video.decoding import VIDEO_SUFFIXES, frame_rate, is_video
from hogscan.video.seeking import VideoFrames
from hogscan.video.streaming import Frame, VideoSource, read_video
from hogscan.video.writing import VideoWriter

__all__ = [
    "VIDEO_SUFFIXES",
    "Frame",
    "VideoFrames",
    "VideoSource",
    "VideoWriter",
    "frame_rate",
    "is_video",
    "read_video",
]
