"""Optical flow beside OpenCV's: end-point error on Middlebury's pairs, and speed on video."""

from functools import partial

import cv2
import numpy as np

import hogscan
from harness import DATA, duration, print_table, race
from hogscan.flow import optical_flow, read_flo
from hogscan.images import load_image
from hogscan.video import VideoFrames

OURS = {
    method: partial(optical_flow, method=method)
    for method in ("unregularised", "regularised", "blocks")
}
# Width, height, whether in colour, and threads.
CASES = [
    (720, 405, False, 1),
    (720, 405, False, 2),
    (720, 405, True, 1),
    (81, 143, False, 1),
    (1920, 1080, False, 1),
]


def farneback(a, b):
    """With the parameters of OpenCV's tutorial."""
    return cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 3, 15, 3, 5, 1.2, 0)


def peers():
    fast = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    medium = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return {
        "OpenCV Farnebäck": farneback,
        "OpenCV DIS fast": lambda a, b: fast.calc(a, b, None),
        "OpenCV DIS medium": lambda a, b: medium.calc(a, b, None),
    }


def grey(image):
    return cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGB2GRAY)


def end_point_error(estimate, folder, prepare):
    truth = read_flo(folder / "flow10.flo")
    flow = estimate(*(prepare(load_image(folder / f"frame{n}.png")) for n in (10, 11)))
    known = (np.abs(truth) < 1e9).all(axis=2)
    return np.linalg.norm(flow[known] - truth[known], axis=1).mean()


def accuracy():
    folders = sorted(path.parent for path in (DATA / "flow").glob("*/flow10.flo"))
    rows = []
    for kind, prepare, methods in (("colour", np.asarray, OURS), ("grey", grey, OURS | peers())):
        for name, estimate in methods.items():
            errors = [end_point_error(estimate, folder, prepare) for folder in folders]
            rows.append([name, kind, *(f"{e:.3f}" for e in [*errors, np.mean(errors)])])
    print_table(["End-point error, px", "Input", *(f.name for f in folders), "Mean"], rows)


def speed():
    video = VideoFrames(DATA / "video" / "train" / "MOT16-11" / "video.mp4")
    rows = []
    for width, height, colour, threads in CASES:
        hogscan.set_num_threads(threads)
        cv2.setNumThreads(threads)
        frames = [cv2.resize(video[index], (width, height)) for index in (300, 301)]
        greys = [grey(frame) for frame in frames]
        programs = [partial(method, *(frames if colour else greys)) for method in OURS.values()]
        times = race(*programs, *(partial(peer, *greys) for peer in peers().values()))
        case = f"{width}×{height} {'colour' if colour else 'grey'}"
        rows.append([case, threads, *(f"{duration(t)} ({times[3] / t:.1f}×)" for t in times)])
    print("In brackets, the speed-up over Farnebäck. OpenCV takes only grey images.\n")
    print_table(["Input", "Threads", *OURS, *peers()], rows)


if __name__ == "__main__":
    accuracy()
    speed()
