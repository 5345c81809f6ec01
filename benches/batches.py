"""`hogscan detect` and `detect_batch`: throughput, start-up, memory, and resuming after kills."""

import argparse
import compileall
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from PIL import Image

import hogscan
from harness import DATA, duration, print_table, race

# A child's peak memory starts from its parent's, so a small process stands between.
PEAK_KILOBYTES = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def detect(*arguments):
    command = ["-m", "hogscan", "detect", "--model", OPTIONS.model, "--threads", 2, *arguments]
    return [sys.executable, *map(str, command)]


def run(command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def linked(folder, paths):
    folder.mkdir()
    for number, path in enumerate(paths):
        (folder / f"IMG_{number:07}.jpg").symlink_to(path.resolve())
    return folder


def small_image(scratch, scenes, size):
    Image.open(scenes[0]).resize(size).save(scratch / "small.jpg")
    return scratch / "small.jpg"


def speed(scratch, scenes):
    folder = linked(scratch / "scenes", scenes)
    opencv = [sys.executable, Path(__file__).with_name("opencv_batch.py"), folder]
    ours, theirs = race(partial(run, detect(folder)), partial(run, opencv), seconds=0)
    yield (
        f"{len(scenes)} JPEG files to results, start-up included, two cores",
        f"{duration(ours)}; OpenCV {duration(theirs)}: {theirs / ours:.1f}×",
        "7×",
    )


def scaling(scratch, scenes):
    detector = hogscan.Detector.open(OPTIONS.model)

    def batch(threads):
        hogscan.set_num_threads(threads)
        return sum(len(found) for _, found in detector.detect_batch(scenes))

    one, two = race(partial(batch, 1), partial(batch, 2), seconds=3)
    measured = f"{duration(two)}; one thread {duration(one)}: {one / two:.2f}×"
    yield "`detect_batch` on two threads", measured, "1.85×"


def start(scratch, scenes):
    # As pip does for a wheel. An editable install may have no bytecode.
    compileall.compile_dir(Path(hogscan.__file__).parent, quiet=1)
    image = small_image(scratch, scenes, (320, 240))
    [seconds] = race(partial(run, detect(image)), seconds=2)
    yield "One 320×240 image, as a whole process", duration(seconds), "under 300 ms"


def memory(scratch, scenes):
    image, peaks = small_image(scratch, scenes, (64, 128)), []
    for count in (1000, OPTIONS.inputs):
        out = scratch / f"{count}.jsonl"
        command = detect(linked(scratch / str(count), [image] * count), "--out", out)
        peaks.append(int(run([sys.executable, "-S", "-c", PEAK_KILOBYTES, *command])) / 1024)
        assert out.read_bytes().count(b"\n") == count
    few, many = peaks
    yield (
        f"Peak memory for a folder of {OPTIONS.inputs:,} small images",
        f"{many:.1f} MB; for 1,000, {few:.1f} MB: {many / few - 1:+.1%}",
        "within 20%",
    )


def kills(scratch, scenes):
    folder, out = linked(scratch / "scenes", scenes * 2), scratch / "results.jsonl"
    whole = run(detect(folder))
    rng, killed, sizes = random.Random(0), 0, set()

    def size():
        return out.stat().st_size if out.exists() else 0

    # Each kill comes a moment after the results reach a random length; the first, in start-up.
    for length in [0, *sorted(rng.sample(range(len(whole) * 9 // 10), OPTIONS.kills - 1))]:
        process = subprocess.Popen(detect(folder, "--out", out, "--resume"))
        while size() < length and process.poll() is None:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02 if length else 0.2))
        process.kill()
        killed += process.wait() < 0
        sizes.add(size())
    run(detect(folder, "--out", out, "--resume"))
    wanted, written = Counter(whole.splitlines()), Counter(out.read_bytes().splitlines())
    torn = sum(count for line, count in written.items() if line not in wanted)
    yield (
        f"{killed} kills at random moments ({len(sizes)} different lengths of file), each resumed",
        f"{(wanted - written).total()} lost, {(written - wanted).total() - torn} doubled, "
        f"{torn} torn; {'the same' if out.read_bytes() == whole else 'other'} bytes as one run",
        "none",
    )


def rows():
    scenes = sorted((DATA / "people" / "test-scenes").rglob("*.jpg"))
    scenes = scenes[:: max(1, len(scenes) // OPTIONS.scenes)]
    for name in OPTIONS.parts:
        with tempfile.TemporaryDirectory() as scratch:
            yield from PARTS[name](Path(scratch), scenes)


PARTS = {part.__name__: part for part in (speed, scaling, start, memory, kills)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--model", default="person")
    parser.add_argument("--scenes", type=int, default=1000, help="use about this many")
    parser.add_argument("--inputs", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=20)
    OPTIONS = parser.parse_args()
    print_table(["Measure", "Result", "Target"], rows())
