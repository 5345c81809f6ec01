"""Find people, or objects you train it on, in images and video, fast, on the CPU."""

from hogscan.threads import get_num_threads, set_num_threads

__all__ = ["get_num_threads", "set_num_threads"]
