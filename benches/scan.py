"""The dense scan and descriptor against OpenCV 4, and the memory that a large photograph needs."""

import subprocess
import sys

import cv2
import numpy as np

import hogscan
from harness import DATA, duration, print_table, race
from hogscan._core import runtime

SCENES = sorted((DATA / "people/test-scenes").glob("*.jpg"))

MEMORY_PROGRAM = """
import sys, numpy, hogscan
def kilobytes(name):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(name))
detector = hogscan.Detector.pretrained(sys.argv[1])
pixels = numpy.empty((4000, 6000, 3), "uint8")
sys.stdin.buffer.readinto(pixels)
before = kilobytes("VmRSS")
detector.detect(pixels)
print((kilobytes("VmHWM") - before) * 1024 / 1e6)
"""


def photographs(width, height, count):
    """Real scenes at their own resolution, tiled where one is too small to fill the size."""
    usual = [path for path in SCENES if hogscan.images.image_size(path) == (640, 480)]
    tiles = (hogscan.load_image(path) for path in usual[::-1])
    rows, columns = -(-height // 480), -(-width // 640)
    for _ in range(count):
        mosaic = np.vstack([np.hstack([next(tiles) for _ in range(columns)]) for _ in range(rows)])
        yield np.ascontiguousarray(mosaic[:height, :width])


def compare(ours, theirs, images):
    times = [race(lambda i=i: ours(i), lambda i=i: theirs(i), seconds=0.3) for i in images]
    our_time, their_time = np.mean(times, axis=0)
    return duration(our_time), duration(their_time), f"{their_time / our_time:.1f}×"


def speeds():
    detector, people = hogscan.Detector.pretrained("person-dalal"), cv2.HOGDescriptor()
    people.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    dense = cv2.HOGDescriptor((640, 480), (16, 16), (8, 8), (8, 8), 9)

    def opencv_scan(image):
        people.detectMultiScale(image, winStride=(8, 8), padding=(16, 16), scale=1.05)

    for simd in [name for name in runtime.available_simd() if name in ("avx512", "avx2", "neon")]:
        runtime.set_simd(simd)
        for threads in (1, 2):
            hogscan.set_num_threads(threads)
            cv2.setNumThreads(threads)
            for width, height, count in [(333, 251, 3), (640, 480, 4), (1920, 1080, 1)]:
                images = photographs(width, height, count)
                timing = compare(detector.detect, opencv_scan, images)
                yield "`person-dalal`", f"{width}×{height}", simd, threads, *timing
            timing = compare(hogscan.HOG(), dense.compute, photographs(640, 480, 3))
            yield "`HOG()`", "640×480", simd, threads, *timing


def memory():
    (pixels,) = photographs(6000, 4000, 1)
    for name in ("person-dalal", "person"):
        command = [sys.executable, "-c", MEMORY_PROGRAM, name]
        run = subprocess.run(command, input=pixels.tobytes(), stdout=subprocess.PIPE, check=True)
        yield f"`{name}`", f"{float(run.stdout):.0f} MB"


def accuracy():
    data = hogscan.load_dataset(DATA / "people/test-scenes/annotations.json")
    report = hogscan.evaluate(hogscan.Detector.pretrained("person-dalal"), data)
    yield "`person-dalal`", f"{report.average_precision:.3f}", f"{report.log_average_miss_rate:.1%}"


if __name__ == "__main__":
    print_table(["Call", "RGB image", "SIMD", "Threads", "hogscan", "OpenCV", "Ratio"], speeds())
    hogscan.set_num_threads()
    print_table(["Model", "Memory beyond 24 megapixels"], memory())
    print_table(["Model", "AP", "Log-average miss rate"], accuracy())
